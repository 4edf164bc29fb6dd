"""Makes a syntax tree from a code object, for a function whose source is not to be had.

``steps`` reads the bytecode, ``lifter`` makes a graph of statements from it, and ``structure``
nests them. The last two are not trusted: the tree is compiled, and ``proof`` must find that the
result does what the code object does. Only the standard library is used.
"""
