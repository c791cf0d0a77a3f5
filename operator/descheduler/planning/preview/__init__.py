"""What `explain` and `simulate` work out on top of a Plan."""
