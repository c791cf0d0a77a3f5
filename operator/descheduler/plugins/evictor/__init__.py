"""DefaultEvictor and its protections."""
