import pytest

from support import ROOT, run_python

HISTOGRAM = ROOT / "examples" / "histogram.py"


def test_with_no_gpu_the_main_job_links_and_says_that_it_did_not_launch():
    env = {"CUDA_VISIBLE_DEVICES": "", "CUDA_CORE_LINKER": None}
    output = run_python(HISTOGRAM, env=env).stdout
    assert "Linked 2 units" in output
    assert "NOT launched" in output


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "kind"), [("nvJitLink", "ltoir"), ("driver", "ptx")])
def test_the_main_job_under_each_backend(name, kind):
    output = run_python(HISTOGRAM, env={"CUDA_CORE_LINKER": name}).stdout
    assert f"backend is {name}, so the units are compiled to {kind}" in output
    assert "134 MB" in output
    assert "matches NumPy's" in output
