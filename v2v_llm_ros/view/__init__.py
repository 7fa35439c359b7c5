"""The bird's-eye view, shared by the RViz markers and the rendered animation."""
