"""The package has no import cycle, and a module imports only from its layer and earlier ones."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import cuda.core
from cuda.core._utils import forward
from support import run_python
from support.import_graph import import_graph, parents, read_imports, within

PACKAGE = Path(cuda.core.__file__).parent
SOURCES = Path(__file__).parents[1] / "cuda_core" / "cuda" / "core"
IMPORTS = read_imports(SOURCES)
GRAPH = import_graph(IMPORTS)

# For each package, its parts from the first layer to the last. Parts on one line share a layer.
LAYERS = {
    "": [
        "_version typing _utils",
        "_handle _capture _wait",
        "_device_properties _device_resources",
        "_context",
        "_event",
        "_stream _tracking",
        "_exchange",
        "_memory",
        "_toolchain",
        "_kernel _kernel_attributes _occupancy",
        "_object_code _linker _program",
        "_launch",
        "_strided_copy _view_copy",
        "_memoryview _view_table _tensor_map",
        "graph _green texture _graphics",
        "_device",
        "utils system checkpoint _dlpack _device_state",
        "jit",
        "_startup __main__",
    ],
    "jit": [
        "_typing",
        "_language",
        "_compiler",
        "_runtime",
        "_targets",
        "_arrays",
        "_dispatch",
        "_tuning",
        "_libraries",
        "_algorithms",
        "_frameworks",
        "_replacement",
    ],
    "jit._compiler": ["ir", "lowering", "rules", "frontend", "passes", "cpp"],
}


def ranks(package):
    return {
        f"{package}.{part}".removeprefix("."): rank
        for rank, layer in enumerate(LAYERS[package])
        for part in layer.split()
    }


def rank_of(module, known):
    return next((known[name] for name in [*parents(module), module] if name in known), None)


def cycles_in(graph):
    """List cycles. Each is cut once it is found, so that the search goes on to others."""
    graph, found = dict(graph), []
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return found
        except CycleError as error:
            cycle = error.args[1][::-1]
        found.append(" imports ".join(cycle))
        graph[cycle[0]] = graph[cycle[0]] - {cycle[1]}


def imports_against_the_order(graph, package):
    """List them. A module that lies loose in `package` passes on what it imports."""
    known, found = ranks(package), []
    for importer in graph:
        limit = rank_of(importer, known)
        if limit is None:
            continue
        seen, routes = set(), [[importer, module] for module in sorted(graph[importer])]
        while routes:
            route = routes.pop()
            module = route[-1]
            if module in seen or not within(module, package):
                continue
            seen.add(module)
            rank = rank_of(module, known)
            if rank is None:
                routes += [[*route, further] for further in sorted(graph.get(module, ()))]
            elif rank > limit:
                found.append(" imports ".join(route))
    return found


def test_there_is_no_import_cycle():
    found = cycles_in(GRAPH)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("package", LAYERS)
def test_no_module_imports_from_a_later_layer(package):
    found = imports_against_the_order(GRAPH, package)
    assert not found, "\n".join(found)


def test_every_module_of_the_object_model_has_a_layer():
    assert [module for module in GRAPH if module and rank_of(module, ranks("")) is None] == []


@pytest.mark.parametrize("package", ["jit", "jit._compiler"])
def test_every_private_folder_of_the_jit_has_a_layer(package):
    pattern = "_*/__init__.py" if package == "jit" else "*/__init__.py"
    folders = {path.parent.name for path in SOURCES.joinpath(*package.split(".")).glob(pattern)}
    assert folders == set(LAYERS[package])


def test_at_most_five_private_modules_lie_loose_in_the_jit():
    paths = (SOURCES / "jit").glob("_[!_]*")
    loose = {path.stem for path in paths if path.suffix in (".py", ".pyx")}
    assert len(loose) <= 5, loose


def test_the_jit_uses_only_what_an_outside_jit_could():
    private = {
        spelled
        for importer, spelled, _, is_cimport in IMPORTS
        if within(importer, "jit") and not is_cimport and spelled.startswith("_")
    }
    assert not private


def test_forward_references_stay_few():
    # The import graph cannot see them, so each is a decision that is recorded here.
    assert set(forward.MODULES) == {
        "Device",
        "builder_on",
        "create_green_stream",
        "system_device",
        "tiled_map",
    }


@pytest.mark.parametrize("name", forward.MODULES)
def test_a_forward_reference_needs_no_other_import(name):
    script = f"from cuda.core._utils import forward; print(forward.{name}.__name__)"
    assert run_python("-c", script).stdout == f"{name}\n"


def graph_of(folder, sources):
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    return import_graph(read_imports(folder))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "import os, cuda.core._device as device"),
        ("a.py", "from cuda.core import _device"),
        ("a.py", "from cuda.core import (\n    Stream,\n    Device,\n)"),
        ("a.py", "from . import _device"),
        ("a.py", "def f():\n    from ._device import Device"),
        ("a.py", "from cuda.core.utils import Device"),
        ("a.py", "device = importlib.import_module('cuda.core._device')"),
        ("a.py", "if TYPE_CHECKING:\n    import os\nelse:\n    from cuda.core import Device"),
        ("a.pyx", "from cuda.core._device cimport Device"),
        ("a.pxd", "cimport cuda.core._device"),
    ],
)
def test_a_cycle_is_found_however_it_is_spelled(tmp_path, name, text):
    others = {
        "_device.pyx": "import cuda.core.a",
        "utils/__init__.py": "from cuda.core._device import Device",
    }
    assert not cycles_in(graph_of(tmp_path, others))
    assert cycles_in(graph_of(tmp_path, {**others, name: text}))


def test_a_loose_module_is_no_way_round_the_order(tmp_path):
    sources = {
        "jit/_typing/a.py": "from cuda.core.jit.loose import b",
        "jit/loose.py": "from ._arrays import b",
    }
    assert imports_against_the_order(graph_of(tmp_path, sources), "jit") == [
        "jit._typing.a imports jit.loose imports jit._arrays"
    ]


@pytest.mark.parametrize("pattern", ["*.pxd", "*.pyi", "py.typed"])
def test_what_outside_builds_and_type_checkers_need_is_installed(pattern):
    wanted = [path.relative_to(SOURCES) for path in SOURCES.rglob(pattern)]
    assert wanted
    assert [path for path in wanted if not (PACKAGE / path).exists()] == []
