"""What Python 3.14 does in another way: annotations are lazy, and children come from a server."""

import pickle
import sys

import numpy as np
import pytest

from cuda.core import jit
from support import fake_driver, run_python

UNDEFINED_ANNOTATIONS = """
from cuda.core import jit as cuda

@cuda.jit(device=True)
def times(x: Missing, y: Missing = 2) -> Missing:
    return x * y

@cuda.jit
def kernel(out: Missing[int], n: Missing = 1):
    def next_after(z: Missing):
        return z + 1

    out[0] = times(next_after(n), y=3)
"""

FORKSERVER = """
import multiprocessing
from cuda.core import Device, DeviceMemoryResource

def size_of(buffer):
    return buffer.size

def start():
    Device().set_current()

if __name__ == "__main__":
    start()
    pool = DeviceMemoryResource(0, {"ipc_enabled": True, "max_size": 1 << 21})
    buffer = pool.allocate(24, stream=Device().create_stream())
    with multiprocessing.get_context("forkserver").Pool(1, start) as workers:
        print(workers.apply_async(size_of, (buffer,)).get(60))
"""


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_annotations_may_name_what_only_a_type_checker_has(tmp_path, monkeypatch):
    monkeypatch.setattr(jit.config, "target", "cpu")
    (path := tmp_path / "annotated.py").write_text(UNDEFINED_ANNOTATIONS)
    namespace = {"__name__": "annotated"}
    exec(compile(UNDEFINED_ANNOTATIONS, path, "exec"), namespace)
    kernel, out = namespace["kernel"], np.zeros(1)
    for is_pickled in (False, True):
        each = pickle.loads(pickle.dumps(kernel)) if is_pickled else kernel
        each[1, 1](out)
        assert out[0] == 6
        each[1, 1](out, n=4)
        assert out[0] == 15
        with pytest.raises(TypeError, match="takes 2"):
            each[1, 1](out, 1, 2)


def test_a_child_of_the_fork_server_takes_a_buffer(tmp_path):
    (script := tmp_path / "script.py").write_text(FORKSERVER)
    assert run_python(script, env={"LD_PRELOAD": fake_driver.library()}).stdout == "24\n"
