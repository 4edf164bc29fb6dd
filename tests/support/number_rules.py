"""The documented rules for operators, written again over NumPy scalars, to compare kernels with."""

import operator

import numpy as np

REAL_DTYPES = [np.dtype(code) for code in "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()]  # noqa: SIM905
COMPARISONS = {"<": operator.lt, ">=": operator.ge, "==": operator.eq}
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
ARITHMETIC |= {"//": operator.floordiv, "%": operator.mod, "**": operator.pow}
SIGNS = [*ARITHMETIC, *BITWISE, "<<", ">>", *COMPARISONS]
EDGES = 8

I8, U8, F2, F4, F8 = map(np.dtype, ("i8", "u8", "f2", "f4", "f8"))


def edge_values(dtype):
    if dtype.kind == "f":
        return np.array([0, 1, -7, 2.5, -0.375, 3, np.inf, np.nan], dtype)
    if dtype.kind == "b":
        return np.arange(EDGES) % 2 == 0
    limits = np.iinfo(dtype)
    ends = [-1, -9, limits.min] if dtype.kind == "i" else [2, 9, limits.max // 2 + 1]
    return np.array([0, 1, 4, 63, limits.max, *ends], dtype)


def _meeting(a, b):
    if "f" not in a.kind + b.kind:
        return U8 if a.kind == b.kind == "u" else I8
    return F4 if {a, b} == {F2, np.dtype("u1")} else np.promote_types(a, b)


def result_dtype(sign, a, b):
    """Return the type of ``a sign b``, or None if there is no such operation."""
    t = _meeting(a, b)
    if sign in COMPARISONS:
        return np.dtype(bool)
    if sign not in ARITHMETIC:
        if t.kind == "f":
            return None
        return (
            (a if a.kind == b.kind == "b" else t)
            if sign in BITWISE
            else U8
            if a.kind == "u"
            else I8
        )
    if sign == "**" and a.kind == "f" != b.kind:
        t = a
    if sign == "/" and t.kind != "f":
        return F8
    return F4 if t == F2 and sign in ("//", "%", "**") else t


def wrap(number, dtype):
    if dtype.kind == "b":
        return np.bool_(number)
    return np.uint64(int(number) % 2**64).astype(dtype)


def apply(sign, x, y):
    t, meeting = result_dtype(sign, x.dtype, y.dtype), _meeting(x.dtype, y.dtype)
    with np.errstate(all="ignore"):
        if sign in COMPARISONS:
            pair = (meeting.type(x), meeting.type(y)) if meeting.kind == "f" else (int(x), int(y))
            return np.bool_(COMPARISONS[sign](*pair))
        if t.kind == "f" and sign == "**" and y.dtype.kind != "f":
            n = int(y)
            size = np.abs(np.float64(x)) ** np.float64(n)
            return t.type(-size if x < 0 and n % 2 else size)
        if t.kind == "f":
            return ARITHMETIC[sign](t.type(x), t.type(y))
    a, b = int(wrap(x, t)), int(wrap(y, t))
    if sign in ("<<", ">>"):
        count = b if 0 <= b < 64 else 64
        return wrap(a << count if sign == "<<" else a >> count, t)
    if sign == "**":
        n = int(y)
        return wrap(pow(a, n, 2**64) if n >= 0 else a ** (n % 2) * (abs(a) == 1), t)
    if sign in ("//", "%") and b == 0:
        return wrap(0, t)
    return wrap({**ARITHMETIC, **BITWISE}[sign](a, b), t)
