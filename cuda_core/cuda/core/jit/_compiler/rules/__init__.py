"""The built-in functions, operators and intrinsics: for each, its typing and the IR that it makes.

Importing this package fills the tables in ``registry``.
"""
