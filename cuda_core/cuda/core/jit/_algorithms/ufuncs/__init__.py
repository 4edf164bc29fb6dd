"""`vectorize` and `guvectorize`: functions of elements, applied as NumPy applies a ufunc."""
