"""The plugin contract and registry, DefaultEvictor and the strategies."""
