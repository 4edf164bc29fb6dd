# Written by tools/make_stubs.py. Do not edit.
"""Checks Python arguments against a kernel's parameter sizes, and packs them."""
