"""A module imports only from its own layer and those before it."""

import re
from pathlib import Path

import pytest

import cuda.core

PACKAGE = Path(cuda.core.__file__).parent
SOURCES = Path(__file__).parents[1] / "cuda_core" / "cuda" / "core"
LAYERS = [
    "_version typing _utils",
    "_handle _capture _wait",
    "_context _device_properties",
    "_event",
    "_stream _tracking",
    "_exchange",
    "_memory",
    "_memoryview _view_table _tensor_map",
    "_toolchain",
    "_kernel _kernel_attributes _occupancy",
    "_object_code _linker _program",
    "_launch",
    "graph _device_resources _green",
    "_device",
    "utils system __init__ __main__",
    "jit",
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer.split()}
# Factories and conveniences that import a later layer when they are called.
REACH_DOWN = {
    ("_context", "_device_resources"),  # Context.resources
    ("_context", "_green"),  # Context.create_stream
    ("_device_resources", "_device"),  # WorkqueueResource.device
    ("_event", "_device"),  # Event.device
    ("_memory.places", "_device"),  # Locations that are reported as Devices.
    ("_memory.view_copy", "_launch"),  # A strided copy is a kernel.
    ("_memory.view_copy", "_program"),
    ("_occupancy", "_launch"),  # Cluster occupancy takes a LaunchConfig.
    ("_stream", "_device"),  # Stream.device
    ("_stream", "graph"),  # Stream.create_graph_builder
}
IMPORT = re.compile(r"^( *)from cuda\.core(?:\.([\w.]+))? (c?import) ", re.MULTILINE)
TYPING_ONLY = re.compile(r"^if TYPE_CHECKING:\n(?:(?: .*)?\n)+", re.MULTILINE)


def imports():
    """Yield (importer, imported module, whether inside a function, import or cimport)."""
    for path in sorted(SOURCES.rglob("*")):
        if path.suffix in (".py", ".pyx", ".pxd"):
            importer = ".".join(path.relative_to(SOURCES).with_suffix("").parts)
            for indent, module, verb in IMPORT.findall(TYPING_ONLY.sub("", path.read_text())):
                yield importer, module or "__init__", bool(indent), verb


def top(module):
    return module.partition(".")[0]


def test_only_the_named_imports_reach_down():
    found = {
        (importer, top(module), lazy)
        for importer, module, lazy, _ in imports()
        if RANK[top(module)] > RANK[top(importer)]
    }
    assert found == {(*pair, True) for pair in REACH_DOWN}


def test_the_jit_uses_only_what_an_outside_jit_could():
    private = {
        module
        for importer, module, _, verb in imports()
        if top(importer) == "jit" and verb == "import" and module[0] == "_" and module != "__init__"
    }
    assert private <= {"_utils.cuda_utils"}  # Documented for dependents.


@pytest.mark.parametrize("pattern", ["*.pxd", "*.pyi", "py.typed"])
def test_what_outside_builds_and_type_checkers_need_is_installed(pattern):
    wanted = [path.relative_to(SOURCES) for path in SOURCES.rglob(pattern)]
    assert wanted
    assert [path for path in wanted if not (PACKAGE / path).exists()] == []
