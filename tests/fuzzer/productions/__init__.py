"""The grammar, one module for each part of the language. Importing one adds its productions."""

from fuzzer.productions import arrays, containers, control, functions, numbers, objects, ownership

__all__ = ["arrays", "containers", "control", "functions", "numbers", "objects", "ownership"]
