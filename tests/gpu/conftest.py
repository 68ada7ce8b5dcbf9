"""A test that takes `cupy` runs twice: on a simulated CuPy, and on a GPU where there is one."""

import pytest
from simulated_cupy import simulated_cupy


@pytest.fixture(params=["simulated", "gpu"])
def cupy(request):
    if request.param == "simulated":
        with simulated_cupy() as simulated:
            yield simulated
    else:
        real = pytest.importorskip("cupy")
        if not real.is_available():
            pytest.skip("There is no GPU.")
        yield real


@pytest.fixture
def launches(cupy, monkeypatch):
    """Gains the name of each kernel that is launched on the GPU."""
    from isofront.backend.cuda import _bound

    def noted(kernel, *args):
        seen.append(kernel.__name__)
        return _bound(kernel, *args)

    seen = []
    monkeypatch.setitem(_bound.__globals__, "_bound", noted)
    return seen
