"""The types of values in kernels: what they are made of, how they meet, and what has which."""
