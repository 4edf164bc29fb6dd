"""Passes over the IR. Each takes all the functions of a compilation, callees first."""
