"""Program and Linker are written in Cython, and still do what a Python class does."""

import abc
import copy
import gc
import inspect
import pickle
import typing
import weakref
from unittest import mock

import pytest

from cuda.core import Linker, ObjectCode, Program
from support.backends import force
from support.kernels import ARCH, EMPTY

WORK = {Program: "compile", Linker: "link"}
pytestmark = pytest.mark.parametrize("kind", WORK)


@pytest.fixture(autouse=True)
def with_nvjitlink(monkeypatch):
    force(monkeypatch, "nvjitlink")


def make(kind):
    if issubclass(kind, Program):
        return kind(code=EMPTY, code_type="c++", options=ARCH)
    return kind(make(Program).compile("ptx"), options=ARCH)


def cubin_from(made):
    return getattr(made, "compile" if isinstance(made, Program) else "link")(target_type="cubin")


def test_a_subclass_has_its_own_arguments_and_other_bases(kind):
    class Tagged(kind, abc.ABC):
        def __init__(self, *args, tag="mine", **kwargs):
            super().__init__(*args, **kwargs)
            self.tag = tag

        def close(self):
            super().close()
            self.tag = "closed"

    made = make(Tagged)
    assert (made.tag, cubin_from(made)) == ("mine", cubin_from(make(kind)))
    made.close()
    assert (made.tag, made.is_closed) == ("closed", True)


def test_attributes_weak_references_and_cycles(kind):
    made = make(kind)
    made.itself = made
    reference = weakref.ref(made)
    assert reference().itself is made
    del made
    gc.collect()
    assert reference() is None


def test_the_class_and_its_objects_can_be_patched(kind):
    made = make(kind)
    for patched in (kind, made):
        with mock.patch.object(patched, WORK[kind], return_value="patched"):
            assert cubin_from(made) == "patched"
    with mock.patch.object(kind, "handle", new_callable=mock.PropertyMock, return_value=7):
        assert made.handle == 7
    assert isinstance(cubin_from(made), ObjectCode)


def test_signatures_and_hints_can_be_read(kind):
    assert inspect.signature(kind).parameters["options"].default is None
    work = getattr(kind, WORK[kind])
    assert inspect.signature(work).parameters["cache"].kind is inspect.Parameter.KEYWORD_ONLY
    assert typing.get_type_hints(work)["return"] is ObjectCode
    assert work.__qualname__ == f"{kind.__name__}.{WORK[kind]}"
    assert isinstance(kind.handle, property)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_copies_are_refused(kind, duplicate):
    with pytest.raises(TypeError, match=f"a {kind.__name__} cannot be copied or pickled"):
        duplicate(make(kind))


def test_one_that_was_never_initialised_is_closed(kind):
    bare = kind.__new__(kind)
    assert (bare.is_closed, bare.handle) == (True, 0)
    with pytest.raises(RuntimeError, match="has been closed"):
        cubin_from(bare)


@pytest.mark.parametrize("other", [None, object()], ids=["None", "object"])
def test_a_method_refuses_another_kind_of_self(kind, other):
    with pytest.raises(TypeError, match="self"):
        kind.close(other)
