"""The only caller of the API server."""
