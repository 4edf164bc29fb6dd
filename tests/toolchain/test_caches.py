import errno
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda.core import CUDAWarning, Linker, ObjectCode, Program
from cuda.core._toolchain.nvrtc import NvrtcJob
from cuda.core._utils import libraries
from cuda.core.utils import FileStreamProgramCache, InMemoryProgramCache, make_program_cache_key
from support import run_python
from support.backends import force
from support.kernels import ARCH, CALLEE, CALLER, EMPTY, STORE

TEMPLATE = "template <int> __global__ void k() {}"
COMPILE = f"""
import hashlib
from cuda.core import Program
from cuda.core.utils import FileStreamProgramCache
code = Program({EMPTY!r}, "c++", {ARCH}).compile("cubin", cache=FileStreamProgramCache())
print(hashlib.sha256(code.code).hexdigest())
"""


@pytest.fixture(params=["memory", "disk"])
def make_store(request, tmp_path):
    if request.param == "memory":
        return InMemoryProgramCache
    return lambda **limit: FileStreamProgramCache(tmp_path / "store", **limit)


@pytest.fixture
def cache(tmp_path):
    return FileStreamProgramCache(tmp_path / "store")


@pytest.fixture
def compiles(monkeypatch):
    count, real = [], NvrtcJob.run
    monkeypatch.setattr(NvrtcJob, "run", lambda job: count.append(1) or real(job))
    return count


def entries(cache):
    return [path for path in cache.path.glob("*/*") if len(path.name) == 64]


def stored_value(source, cache, **options):
    code = Program(source, "c++", {**ARCH, **options}).compile("ptx", cache=cache).code
    return next(value for value in (1001, 1002, 1003) if b", %d;" % value in code)


def test_a_store_is_a_mapping(make_store):
    with make_store() as store:
        store.update({"a": b"1", b"b": bytearray(b"22")})
        store.update([("c", ObjectCode.from_cubin(b"333"))])
        assert (store[b"a"], store["b"], store.get("c"), len(store)) == (b"1", b"22", b"333", 3)
        del store["a"]
        assert store.get("a", 7) == 7
        with pytest.raises(KeyError):
            del store["a"]
        with pytest.raises(TypeError, match="bytes or an ObjectCode"):
            store["a"] = "text"
        with pytest.raises(TypeError, match="bytes or str"):
            store[1] = b""
        store.clear()
        assert len(store) == 0


def test_the_least_recently_used_entry_is_evicted(make_store):
    store = make_store(max_size_bytes=30)
    store.update({name: bytes(10) for name in "abc"})
    store["a"]
    store["d"] = bytes(10)
    store["too large"] = bytes(31)
    assert [name for name in "abcd" if store.get(name)] == ["a", "c", "d"]
    assert len(store) == 3


def test_a_hit_skips_the_compiler_and_keeps_name_expressions(make_store, compiles):
    store = make_store()
    program = Program("template <int N> __global__ void k() {}", "c++", ARCH)
    first, again = (program.compile("cubin", ["k<1>", "k<2>"], cache=store) for _ in range(2))
    assert again == first
    assert again.symbol_mapping == {"k<1>": b"_Z1kILi1EEvv", "k<2>": b"_Z1kILi2EEvv"}
    assert len(compiles) == 1
    assert list(program.compile("cubin", ["k<3>"], cache=store).symbol_mapping) == ["k<3>"]


def test_a_changed_header_gives_the_new_result(cache, tmp_path, compiles):
    first, second = tmp_path / "first", tmp_path / "second"
    (second / "inner").mkdir(parents=True)
    first.mkdir()
    (second / "outer.h").write_text('#  include "inner/value.h"\n')
    value = second / "inner/value.h"
    source, folders = "#include <outer.h>\n" + STORE, [first, second]

    value.write_text("#define VALUE 1001\n")
    assert [stored_value(source, cache, include_path=folders) for _ in range(2)] == [1001] * 2
    assert len(compiles) == 1

    before = value.stat()
    value.write_text("#define VALUE 1002\n")
    os.utime(value, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert stored_value(source, cache, include_path=folders) == 1002
    assert stored_value(STORE, cache, pre_include=value) == 1002

    (first / "outer.h").write_text("#define VALUE 1003\n")
    assert stored_value(source, cache, include_path=folders) == 1003
    value.write_text("#define VALUE 1001\n")
    assert stored_value(STORE, cache, pre_include=value) == 1001


@pytest.mark.parametrize(
    "prologue",
    [
        '#define NAME "value.h"\n#include NAME\n',
        '#include /* why */ \\\n "value.h"\n',
        '#if __has_include("value.h")\n#include "value.h"\n#endif\n',
    ],
)
def test_unusual_includes_are_never_stale(cache, tmp_path, monkeypatch, prologue):
    monkeypatch.chdir(tmp_path)
    for value in (1001, 1002):
        Path("value.h").write_text(f"#define VALUE {value}\n")
        assert stored_value(prologue + STORE, cache) == value


def test_a_changed_option_arch_target_or_compiler_misses(cache, monkeypatch):
    for value in (1001, 1002):
        assert stored_value(STORE, cache, define_macro=("VALUE", value)) == value
    stored_value(STORE, cache, define_macro=("VALUE", 1001), arch="sm_80")
    Program(EMPTY, "c++", ARCH).compile("ptx", cache=cache)
    Program(EMPTY, "c++", ARCH).compile("cubin", cache=cache)
    upgraded = libraries.load("NVRTC")._replace(stamp=("another build",))
    monkeypatch.setattr(libraries, "load", lambda name: upgraded)
    Program(EMPTY, "c++", ARCH).compile("cubin", cache=cache)
    assert len(cache) == 6


def test_a_changed_linked_input_gives_the_new_result(cache, monkeypatch):
    force(monkeypatch, "nvjitlink")

    def link(callee):
        options = {**ARCH, "relocatable_device_code": True}
        units = [Program(source, "c++", options).compile("ltoir") for source in (CALLER, callee)]
        return Linker(*units, options=ARCH).link("ptx", cache=cache).code

    assert link(CALLEE) == link(CALLEE)
    assert len(cache) == 1
    assert b"1001" in link(CALLEE.replace("2 *", "1001 *"))


@pytest.mark.gpu
def test_the_link_backend_is_in_the_key(cache, monkeypatch, device):
    ptx = Program(EMPTY, "c++").compile("ptx").code
    for name in ("driver", "nvjitlink", "driver"):
        force(monkeypatch, name)
        assert Program(ptx, "ptx").compile("cubin", cache=cache).get_kernel("k").num_arguments == 0
    assert len(cache) == 2


def test_the_public_key(cache, tmp_path):
    request = {"code": EMPTY, "code_type": "c++", "options": ARCH, "target_type": "cubin"}
    code = Program(EMPTY, "c++", ARCH).compile("cubin", cache=cache)
    assert cache[make_program_cache_key(**request)] == code.code
    assert make_program_cache_key(**request, extra_digest=b"x") != make_program_cache_key(**request)
    with pytest.raises(ValueError, match="create_pch writes"):
        make_program_cache_key(**{**request, "options": {**ARCH, "create_pch": "x"}})
    with pytest.raises(ValueError, match="extra_digest"):
        make_program_cache_key(**{**request, "code": "#include NAME"})


def test_a_compile_that_writes_a_file_is_not_skipped(cache, tmp_path):
    program = Program(EMPTY, "c++", {**ARCH, "time": tmp_path / "times.csv"})
    for _ in range(2):
        program.compile("ptx", cache=cache)
        (tmp_path / "times.csv").unlink()
    assert len(cache) == 0


@pytest.mark.parametrize("share", [0, 0.5])
def test_an_entry_cut_short_is_compiled_again(cache, compiles, share):
    program = Program(EMPTY, "c++", ARCH)
    expected = program.compile("cubin", cache=cache)
    (entry,) = entries(cache)
    os.truncate(entry, int(entry.stat().st_size * share))
    assert [program.compile("cubin", cache=cache) for _ in range(2)] == [expected] * 2
    assert len(compiles) == 2


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(position=st.integers(0, 50), change=st.binary(max_size=8))
def test_a_damaged_entry_is_right_or_missing(tmp_path_factory, position, change):
    cache = FileStreamProgramCache(tmp_path_factory.getbasetemp() / "damaged")
    cache["key"] = b"payload"
    (entry,) = entries(cache)
    whole = entry.read_bytes()
    damaged = whole[:position] + change + whole[position + 1 :]
    entry.write_bytes(damaged)
    assert cache.get("key") == (b"payload" if damaged == whole else None)


@pytest.mark.parametrize("table", [b"", b"\xff", b"[]", b"{}", b'{"k<1>": 1}', b'{"k<2>": "k"}'])
def test_a_store_with_no_checksum_may_damage_an_entry(table):
    store, program = InMemoryProgramCache(), Program(TEMPLATE, "c++", ARCH)
    expected = program.compile("cubin", ["k<1>"], cache=store)
    ((key, entry),) = store._entries.items()
    for damaged in (table + entry[entry.index(b"\n") :], entry[:-9]):
        store[key] = damaged
        assert program.compile("cubin", ["k<1>"], cache=store) == expected
        assert store[key] == entry


def test_eight_processes_on_an_empty_cache(cache):
    env = {"CUDA_CORE_CACHE_DIR": cache.path}
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: run_python("-c", COMPILE, env=env), range(8)))
    assert len({(run.stdout, run.stderr) for run in runs}) == len(cache) == 1
    assert runs[0].stderr == ""


def test_a_writer_killed_midway_leaves_no_entry(cache):
    # The kernel kills the writer with SIGXFSZ when it has written 100 bytes.
    die = (
        "import resource, signal, cuda.core.utils\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    )
    env = {"CUDA_CORE_CACHE_DIR": cache.path}
    assert run_python("-Bc", die + COMPILE, env=env, check=False).returncode == -signal.SIGXFSZ
    (draft,) = cache.path.glob("*/*.draft")
    assert (draft.stat().st_size, len(cache)) == (100, 0)
    run_python("-c", COMPILE, env=env)
    assert len(cache) == 1
    os.utime(draft, (0, 0))
    cache.clear()
    assert not draft.exists()


@pytest.mark.parametrize("problem", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_folder_costs_only_time(cache, monkeypatch, problem):
    def refuse(*args):
        raise OSError(problem, os.strerror(problem))

    program = Program(EMPTY, "c++", ARCH)
    expected = program.compile("cubin")
    monkeypatch.setattr(os, "open", refuse)
    with pytest.warns(CUDAWarning, match=os.strerror(problem)):
        assert program.compile("cubin", cache=cache) == expected


def test_the_folder_is_private(cache):
    cache["key"] = b"code"
    (entry,) = entries(cache)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache.path, entry.parent, entry)]
    assert modes == [0o700, 0o700, 0o600]
    entry.parent.chmod(0o777)
    assert cache.get("key") is None
    with pytest.raises(PermissionError, match="not private"):
        cache["key"] = b"code"


def test_the_command_shows_and_clears_only_entries(cache):
    cache.update({"a": bytes(2**20), "b": bytes(2**20)})
    (cache.path / "notes.txt").write_text("mine")
    env = {"CUDA_CORE_CACHE_DIR": cache.path}
    shown = run_python("-m", "cuda.core", "cache", env=env).stdout.split()
    assert shown == ["folder:", str(cache.path), "entries:", "2", "size:", "2.0", "MiB"]
    run_python("-m", "cuda.core", "cache", "clear", env=env)
    assert (len(cache), (cache.path / "notes.txt").read_text()) == (0, "mine")
