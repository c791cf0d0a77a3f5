"""One view of each preview's result. The terminal, JSON, YAML and the page only lay it out."""
