"""The calls by which a checked kernel tells the checker of its arrays and its indices."""

from __future__ import annotations

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.interface import ArrayKind, ArrayLabel
from cuda.core.jit._compiler.ir import Atom
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.values import Value, View, index


def probe(line: int, name: str, *args: Atom | int) -> ir.Op:
    """Return a call of the checker's function with this name."""
    atoms = [index(int(arg)) if isinstance(arg, int) else arg for arg in args]
    return ir.Op(line, [], atoms, opcode=oc.probe(name, tuple(atom.type for atom in atoms)))


def declare(b: Builder, view: View, kind: ArrayKind, name: str | None = None) -> View:
    """Announce an array, if the kernel is checked."""
    if (labels := b.unit.labels) is not None:
        itemsize = view.type.dtype.itemsize
        label = ArrayLabel(len(labels), kind, name, itemsize, b.function.source.frame(b.line))
        labels.append((view.data, label))
        extents = *view.shape, *b.strides(view)
        b.block.append(probe(b.line, "declare", label.number, kind, view.data, itemsize, *extents))
    return view


def name_arrays(b: Builder, value: Value, name: str) -> None:
    """Call an array by the first variable that holds it."""
    for data, label in b.unit.labels or ():
        if label.name is None and data in value.atoms:
            label.name = name


def require_in_bounds(b: Builder, holds: Atom, data: Atom | None, *facts: Atom | int) -> None:
    """Report an index, its axis and that axis's extent, unless ``holds``."""
    with b.when(b.negate(holds)):
        b.block.append(probe(b.line, "out_of_bounds", data or ir.NULL, *facts))
