"""Profiles and their reports."""
