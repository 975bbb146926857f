"""The ipusim command."""
