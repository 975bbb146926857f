"""The headers and runtime that run on tiles."""
