#!/usr/bin/env bash
# Installs a wheel over NVIDIA's cuda-core in a new environment with no toolkit, and runs the main
# job under the oldest and the newest cuda-bindings 13.
# Then installs the same wheel for CUDA 12, and runs the job and the calls that differ.
set -euo pipefail
python=$1
wheel=$(realpath "$2")
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH CUDA_HOME CUDA_PATH
cd "$scratch"

"$python" -m venv env
install() { env/bin/python -m pip install --quiet --disable-pip-version-check "$@"; }
install --no-deps "cuda-core==1.3.1"
install "$wheel[cu13]" "cuda-bindings==13.0.3"
install --no-index "cuda-core[cu13]>=1.1" "cuda-core==1.3.1"  # What dependents ask for is here.

env/bin/python - <<'PYTHON'
from importlib.metadata import files
from pathlib import Path

import cuda.core

assert cuda.core._INDEPENDENT
package = Path(cuda.core.__file__).parent
ours = {file.locate().resolve() for file in files("cuda-core")}
found = {path.resolve() for path in package.rglob("*") if path.is_file()}
strays = [path for path in found - ours if path.suffix != ".pyc"]
assert not strays, f"files of NVIDIA's cuda-core remain: {strays}"
assert not (package.parent / "__init__.py").exists(), "cuda must stay a namespace package"
assert {".so", ".pxd", ".pyi", ".typed", ".h"} <= {path.suffix for path in found}
PYTHON

run_examples() {
  env/bin/python -m cuda.core info | grep cuda-bindings
  env/bin/python "$checkout/examples/histogram.py"
  CUDA_CORE_JIT_TARGET=cpu CUDA_CORE_CACHE_DIR=cache env/bin/python "$checkout/examples/jit_histogram.py"
}
run_examples
install --upgrade "cuda-bindings<14"
run_examples

"$python" -m venv --clear env
install "$wheel[cu12]" pytest pytest-timeout
[ "$(env/bin/python -m cuda.core info | grep -cE '^(cuda-bindings|NVRTC|nvJitLink): +12\.')" = 3 ]
run_examples
env/bin/python -m pytest -q -p no:cacheprovider -m "not gpu" "$checkout/tests/test_cuda12.py"
