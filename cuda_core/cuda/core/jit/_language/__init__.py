"""The names that only mean something inside a kernel. The compiler holds their rules."""

from __future__ import annotations

from typing import Any


class Name:
    """A function, value or namespace of the kernel language."""

    def __init__(self, name: str, doc: str, members: str = "") -> None:
        self.__name__, self.__doc__ = name, doc
        for member in members.split():
            setattr(self, member, Name(f"{name}.{member}", doc))

    def __repr__(self) -> str:
        return f"cuda.{self.__name__}"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self!r} can only be used inside a function compiled by cuda.jit")

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{self!r} has no attribute {name!r}")


threadIdx = Name("threadIdx", "The thread's position in its block, as int32.", "x y z")
blockIdx = Name("blockIdx", "The block's position in the grid, as int32.", "x y z")
blockDim = Name("blockDim", "The threads in a block, as int32.", "x y z")
gridDim = Name("gridDim", "The blocks in the grid, as int32.", "x y z")
laneid = Name("laneid", "The thread's position in its warp.")
warpsize = Name("warpsize", "The threads in a warp: 32.")
compute_capability = Name(
    "compute_capability", "The GPU's (major, minor), as a constant; (0, 0) on the CPU target."
)
grid = Name("grid", "grid(ndim): the thread's position in the grid; a tuple if ndim is 2 or 3.")
gridsize = Name("gridsize", "gridsize(ndim): the threads in the grid; a tuple if ndim is 2 or 3.")

shared = Name(
    "shared", "shared.array(shape, dtype): one array a block; shape 0 is dynamic.", "array"
)
local = Name("local", "local.array(shape, dtype): one array a thread.", "array")
const = Name("const", "const.array_like(array): a read-only copy of a host array.", "array_like")
atomic = Name(
    "atomic",
    "atomic.add(array, index, value) and its kin: update an element and return its old value.",
    "add sub and_ or_ xor inc dec exch max min nanmax nanmin cas compare_and_swap",
)
block = Name(
    "block",
    "block.reduce(value, op) and its kin: by a whole block. Its size and shape are constants.",
    "reduce scan sort size shape",
)
warp = Name("warp", "warp.reduce(value, op) and its kin: by a whole warp.", "reduce scan sort")
cluster = Name(
    "cluster",
    "The blocks that run together, under jit(cluster=...). map(shared, rank) is another's array.",
    "rank size shape sync map",
)
cg = Name("cg", "cg.this_grid().sync() waits for every thread of the grid.", "this_grid")
fp16 = Name(
    "fp16",
    "Arithmetic in float16.",
    "hadd hsub hmul hdiv hfma hneg habs hsin hcos hlog hlog2 hlog10 hexp hexp2 hexp10 hsqrt hrsqrt "
    "hfloor hceil hrcp hrint htrunc heq hne hge hgt hle hlt hmax hmin htanh htanh_approx",
)

syncthreads = Name("syncthreads", "Wait for the block's other threads.")
syncthreads_count = Name("syncthreads_count", "A barrier that counts the true predicates.")
syncthreads_and = Name("syncthreads_and", "A barrier that gives 1 if every predicate is true.")
syncthreads_or = Name("syncthreads_or", "A barrier that gives 1 if any predicate is true.")
syncwarp = Name("syncwarp", "syncwarp(mask=0xFFFFFFFF): wait for these lanes.")
threadfence = Name("threadfence", "Order this thread's memory accesses, as the device sees them.")
threadfence_block = Name("threadfence_block", "The same as threadfence, for the block.")
threadfence_system = Name("threadfence_system", "The same as threadfence, for the host too.")
nanosleep = Name("nanosleep", "nanosleep(ns): pause for about that long.")

shfl_sync = Name("shfl_sync", "shfl_sync(mask, value, src_lane): that lane's value.")
shfl_up_sync = Name("shfl_up_sync", "shfl_up_sync(mask, value, delta): a lower lane's value.")
shfl_down_sync = Name("shfl_down_sync", "shfl_down_sync(mask, value, delta): a higher lane's.")
shfl_xor_sync = Name("shfl_xor_sync", "shfl_xor_sync(mask, value, lane_mask): another lane's.")
all_sync = Name("all_sync", "all_sync(mask, predicate): is it true in every lane?")
any_sync = Name("any_sync", "any_sync(mask, predicate): is it true in any lane?")
eq_sync = Name("eq_sync", "eq_sync(mask, predicate): is it the same in every lane?")
ballot_sync = Name("ballot_sync", "ballot_sync(mask, predicate): the lanes in which it is true.")
match_any_sync = Name("match_any_sync", "match_any_sync(mask, value): the lanes with this value.")
match_all_sync = Name("match_all_sync", "match_all_sync(mask, value): (mask or 0, all equal?).")
activemask = Name("activemask", "The lanes that are running together.")
lanemask_lt = Name("lanemask_lt", "The lanes below this one.")

popc = Name("popc", "popc(x): the number of set bits.")
clz = Name("clz", "clz(x): the number of leading zero bits.")
ffs = Name("ffs", "ffs(x): the position of the lowest set bit, from 1; 0 if there is none.")
brev = Name("brev", "brev(x): the 64 bits of a uint64, or else the low 32, in reverse order.")
fma = Name("fma", "fma(a, b, c): a * b + c, rounded once.")
cbrt = Name("cbrt", "cbrt(x): the cube root.")
selp = Name("selp", "selp(test, a, b): a if test is true, else b, with no branch.")
carray = Name("carray", "carray(pointer, shape, dtype=None): an array in C order at that address.")
farray = Name("farray", "farray(pointer, shape, dtype=None): the same in Fortran order.")
literal_unroll = Name("literal_unroll", "literal_unroll(items): for a loop over a mixed tuple.")

ldca = Name("ldca", "ldca(array, index): load, caching at all levels.")
ldcg = Name("ldcg", "ldcg(array, index): load, caching in L2 only.")
ldcs = Name("ldcs", "ldcs(array, index): load data that is read once.")
ldlu = Name("ldlu", "ldlu(array, index): load for the last time.")
ldcv = Name("ldcv", "ldcv(array, index): load again, ignoring cached copies.")
stcg = Name("stcg", "stcg(array, index, value): store, caching in L2 only.")
stcs = Name("stcs", "stcs(array, index, value): store data that is written once.")
stwb = Name("stwb", "stwb(array, index, value): store with write-back.")
stwt = Name("stwt", "stwt(array, index, value): store with write-through.")

load_vector = Name(
    "load_vector", "load_vector(array, index, count=None, fill=None): up to 16 bytes, as a tuple."
)
store_vector = Name(
    "store_vector", "store_vector(array, index, values, clip=False): store up to 16 bytes at once."
)
make_tensor_map = Name(
    "make_tensor_map",
    "make_tensor_map(argument, box, swizzle=0, transposed=False): false if there can be none.",
)

_ELEMENTS = {"char": "int8", "short": "int16", "int": "int32", "long": "int64", "longlong": "int64"}
_ELEMENTS |= {"u" + c_name: "u" + element for c_name, element in _ELEMENTS.items()}
_ELEMENTS |= {"float": "float32", "double": "float64"}
#: The vector types, such as float32x3, with the element type and the length of each.
VECTORS: dict[Name, tuple[str, int]] = {}
for _c_name, _element in _ELEMENTS.items():
    for _count in range(1, 5):
        _made = Name(
            f"{_element}x{_count}", f"Makes a vector of {_element}, with fields x, y, z, w."
        )
        globals()[f"{_c_name}{_count}"] = _made = globals().setdefault(_made.__name__, _made)
        VECTORS[_made] = _element, _count

#: Every name above, for ``cuda.core.jit`` to export.
NAMES = {
    name: value for name, value in globals().items() if isinstance(value, Name) and name[0] != "_"
}
