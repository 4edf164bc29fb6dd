# Written by tools/make_stubs.py. Do not edit.
"""PyTorch's rules for its tensors, which DLPack does not carry.

A launch applies them to each tensor, and through Python that would be much of its cost. So the
C++ functions behind the Python ones are called, where they can be found.
"""

def _lacks_memory(tensor: object) -> bool: ...
def _problem(tensor: object) -> str | None: ...
