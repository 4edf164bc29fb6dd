"""A differential fuzzer for the kernel language, with the Python interpreter as its oracle.

``productions/`` is the grammar, ``writer`` derives a program from it, ``oracle/`` says what Python
gives, and ``runner`` compares a kernel with that. ``python -m fuzzer --help`` has the commands.
"""
