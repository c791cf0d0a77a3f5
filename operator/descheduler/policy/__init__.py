"""The policy document, upstream's formats and the generated CRD."""
