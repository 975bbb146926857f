"""Assembly text to objects, and machine code back to text."""
