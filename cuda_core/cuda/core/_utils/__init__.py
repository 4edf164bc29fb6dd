"""Errors, the driver function table and library versions."""
