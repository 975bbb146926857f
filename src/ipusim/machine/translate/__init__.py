"""Finds the code that runs often, and turns it into host code."""
