"""Buffer and the memory resources."""
