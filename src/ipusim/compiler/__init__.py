"""Source files to codelets."""
