"""Says what Python gives for a program, or that Python's is not the only right answer.

The interpreter runs the program's own text. Only arithmetic is watched, to raise Ambiguous where
the manual lets a kernel differ from Python, and arrays give their elements as exact numbers.
"""

from fuzzer.oracle.interpreter import Interpreter, Outcome
from fuzzer.oracle.numbers import Ambiguous

__all__ = ["Ambiguous", "Interpreter", "Outcome"]
