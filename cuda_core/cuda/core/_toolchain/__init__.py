"""Bytes in, bytes out: the compilers, the linkers, their options and their caches."""
