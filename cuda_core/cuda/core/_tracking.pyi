# Written by tools/make_stubs.py. Do not edit.
"""Referring to a stream after the call that named it, and ordering later work after it.

An address is not enough. That of the per-thread default stream means another stream in each thread,
and another library's stream can be destroyed unseen, after which the driver crashes on it.
"""
