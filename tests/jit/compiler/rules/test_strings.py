"""Arrays of bytes and of text, against NumPy and Python."""

import pickle

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types
from support.formats import all_pairs, like_numpy
from support.language import launch, like_python, on_device, result_type

on_both = pytest.mark.usefixtures("target")
WORDS = ["", "a", "ab", "abc", "abab", "b", "bab", "a\0b", "\0a", "abcde", " a ", "é", "𝄞a"]


def words(dtype):
    kind = np.dtype(dtype).kind
    return np.array([word.encode() if kind == "S" else word for word in WORDS], dtype)


def row_by_row(func):
    return lambda *columns: list(map(np.array, zip(*map(func, *columns), strict=True)))


@on_both
@pytest.mark.parametrize("kind", "SU")
def test_two_elements(kind):
    def compute(x, y):
        order = x < y, x <= y, x > y, x >= y, x == y, x != y
        search = y in x, x.find(y), x.startswith(y), x.endswith(y), y.endswith((x, y[:1] + x))
        return (*order, *search, len(x), bool(x), x + y, min(x, y), x[1:], x[-2:], y if x else x)

    x, y = all_pairs(words(f"{kind}5"), words(f"{kind}3"))
    is_whole = np.array([len(np.array(word[:1]).item()) == len(word[:1]) for word in y])
    like_numpy(compute, x[is_whole], y[is_whole], oracle=row_by_row(compute))


@on_both
def test_constants_and_characters():
    @like_python(*[(words("U5")[i:], words("S5")[i:]) for i in (1, 2, 4, 6, 9)])
    def _(texts, raws):
        text, raw = texts[0], raws[0]
        count = 0
        for letter, code in zip(text, raw):  # noqa: B905
            count += (letter == "a") + code + ord(letter)
        equal = text == "ab", text < "abcdef", raw != b"ab", raw > b"", text in ("a", "bab")
        found = "b" in text, text in "cabab", raw.startswith(b"ab"), text.find("c")
        return count, equal, found, raw[-1], text[0] == "a", len(text if count > 400 else "nothing")


@on_both
def test_assignment_cuts_pads_and_copies():
    records = np.zeros(2, [("n", "u1"), ("name", "U3"), ("tags", "S2", (2,))])

    @like_python((words("U5"), words("S5"), words("U2"), records))
    def _(texts, raws, short, records):
        texts[0], texts[9], texts[1] = "much too long", 'é"\\', b"raw"
        raws[0], raws[9], raws[1:3] = b"\xff\0z", b"", "ascii"
        texts[2], texts[3] = texts[3], texts[2]
        short[:] = texts
        texts[5:8] = short[:3]
        texts[10:].fill("é")
        records[0]["name"], records[1]["tags"][1] = texts[0], b"xyz"
        records[1]["name"] = records[0]["name"][1:] + "!"


@on_both
def test_shared_and_captured_arrays():
    names = np.array(["zero", "one", "two", "three"])

    @cuda.jit
    def kernel(out):
        shared, i = cuda.shared.array(4, "U5"), cuda.threadIdx.x
        shared[i] = names[i]
        cuda.syncthreads()
        out[i] = shared[3 - i]

    launch(kernel, 1, 4, out := np.full(4, "x" * 300))
    assert out.tolist() == names[::-1].tolist()


@on_both
def test_an_index_past_the_end_raises():
    with pytest.raises(IndexError, match="string index out of range"):
        on_device(lambda a: a[0][2])(np.array([b"ab"], "S5"))


@on_both
def test_a_part_that_ends_in_a_zero_raises():
    with pytest.raises(ValueError, match="ends in a zero"):
        on_device(lambda a: len(a[0][:2]))(np.array(["a\0b"]))


REFUSED = {
    "u[0] == s[0]": "text goes with text",
    "u[0] == b'a'": "text goes with text",
    "s[0] + 1": "text goes with text",
    "u[0] * 2": r"\* cannot take",
    "-u[0]": "expected a number",
    "u[0] == 'a\\0'": "cannot end in a zero",
    "u[0][::2]": "cannot have a step",
    "u[0].upper()": "no attribute 'upper'",
    "int(u[0])": "takes a real number",
    "np.int32(u[0])": "cannot convert",
    "u.fill(1)": "cannot convert int64",
    "u.fill(s[0])": "cannot convert",
    "s.fill('é')": "only ASCII",
    "s[0] == b'abc'[len(s):]": "whole constant",
    "u.sum()": "expected a number",
    "print(u[0])": "print cannot show",
    "cuda.ldca(s, 0)": "cannot take elements",
}


@pytest.mark.parametrize("text", REFUSED)
def test_refusals(text):
    func = cuda.from_source(f"def f(u, s): return {text}", namespace={"np": np, "cuda": cuda})
    with pytest.raises(cuda.TypingError, match=REFUSED[text]):
        result_type(func, types.UnicodeCharSeq(3)[:], types.CharSeq(4)[:])


def test_types():
    t = types.UnicodeCharSeq(3)
    assert t is cuda.typeof(words("U3")).dtype is pickle.loads(pickle.dumps(t))
    assert (str(t), t.count, t.itemsize) == ("[unichr x 3]", 3, 12)
    for wrong in (0, 2**14 + 1, "3"):
        with pytest.raises(TypeError, match="holds 1 to 16384 characters"):
            types.CharSeq(wrong)
    with pytest.raises(TypeError, match="strings of 1 to 16384 bytes"):
        cuda.typeof(np.zeros(1, "U5000"))
    with pytest.raises(TypeError, match="pass an array"):
        cuda.typeof(np.bytes_(b"ab"))
