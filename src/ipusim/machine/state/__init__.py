"""What a chip holds, laid out once for both NumPy and generated code."""
