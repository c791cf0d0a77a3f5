"""The only caller of metrics sources."""
