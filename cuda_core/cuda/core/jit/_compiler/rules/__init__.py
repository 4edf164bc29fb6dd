"""The built-in functions, operators and intrinsics: for each, its typing and the IR that it makes.

``registry.load`` imports the modules that fill its tables.
"""
