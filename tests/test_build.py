"""The build's workarounds, and the releases that they apply to."""

import runpy
import subprocess
import sys
import sysconfig

import Cython
import pytest

from cuda.core import Program
from support import ROOT
from support.kernels import ARCH, EMPTY

SETUP = runpy.run_path(str(ROOT / "setup.py"))
# Assignments to an untyped attribute, a typed one and a variable, as Cython 3.3.0 writes them.
DROPS_FIRST = """
  __Pyx_DECREF(__pyx_v_self->o);
  __pyx_v_self->o = Py_None;
  __Pyx_DECREF((PyObject *)__pyx_v_self->b);
  __pyx_v_self->b = ((struct __pyx_obj_1t_B *)Py_None);
  __Pyx_DECREF(__pyx_t_1); __pyx_t_1 = 0;
"""
# The same, as Cython 3.3.1 writes them.
STORES_FIRST = """
  __Pyx_DECREF_SET(__pyx_v_self->o, Py_None);
  __Pyx_DECREF_SET(__pyx_v_self->b, ((struct __pyx_obj_1t_B *)Py_None));
  __Pyx_DECREF(__pyx_t_1); __pyx_t_1 = 0;
"""


@pytest.mark.parametrize(
    ("release", "expected"), [("3.3.0", STORES_FIRST), ("3.3.1", DROPS_FIRST)], ids=["old", "new"]
)
def test_only_the_output_of_one_cython_is_rewritten(release, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(Cython, "__version__", release)
    source = tmp_path / "module.cpp"
    source.write_text(DROPS_FIRST)
    SETUP["store_before_dropping"](source)
    assert source.read_text() == expected


def test_the_cython_at_hand_ends_up_storing_first(tmp_path):
    module, source = tmp_path / "module.pyx", tmp_path / "module.cpp"
    module.write_text(
        "cdef class Owner:\n    cdef object held\n    def close(self):\n        self.held = None\n"
    )
    subprocess.run([sys.executable, "-m", "cython", "-3", "--cplus", module], check=True)
    SETUP["store_before_dropping"](source)
    assert "__Pyx_DECREF_SET(__pyx_v_self->held, Py_None);" in source.read_text()


def test_only_two_pythons_get_the_wide_increment():
    command = ["g++", "-xc++", "-E", "-dM", "-I", sysconfig.get_path("include")]
    macros = subprocess.check_output([*command, ROOT / SETUP["REFCOUNT"]], text=True)
    assert ("wide_incref" in macros) == (sys.version_info[:2] in [(3, 12), (3, 13)])


@pytest.mark.skipif(sys.version_info < (3, 12), reason="no object is immortal")
def test_an_increment_leaves_an_immortal_object_alone():
    program = Program(EMPTY, "c++", ARCH)
    before = sys.getrefcount(None)
    statuses = [program.pch_status for _ in range(100)]
    assert sys.getrefcount(None) == before
    assert statuses == [None] * 100
