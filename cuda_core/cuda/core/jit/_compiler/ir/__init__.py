"""The typed IR: nodes, opcodes, printer and verifier. It knows no Python syntax, and no C++."""
# ruff: noqa: F401

from cuda.core.jit._compiler.interface import SourceText
from cuda.core.jit._compiler.ir.nodes import (
    NULL,
    Atom,
    Block,
    Break,
    Call,
    Const,
    Continue,
    Effect,
    For,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Opcode,
    Raise,
    Return,
    Slot,
    Stmt,
    Storage,
    Types,
    all_blocks,
    call_order,
    callers,
    same,
    signature_of,
    walk,
)
