"""Finished functions and variables as assembly text."""
