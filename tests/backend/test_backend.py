import os
import subprocess
import sys
import textwrap
import threading
import time
import weakref

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from isofront.backend import threads
from isofront.backend.threads import copied, limit_threads, map_on_threads, run_in_blocks, serial_blas
from isofront.filters.blocks import Blocks
from isofront.filters.intensity import robust_range
from isofront.mixture.bins import joint_counts
from isofront.mixture.purity import crossings, deep_inside


@pytest.fixture
def three_threads():
    earlier = limit_threads(3)
    yield
    limit_threads(earlier)


@pytest.mark.parametrize("count", [0, 1, 2, 100])
def test_blocks_cover_each_item_once(three_threads, count):
    visits = np.zeros(count, int)

    def visit(first, stop):
        visits[first:stop] += 1

    run_in_blocks(visit, count, voxels_each=10**6)
    assert (visits == 1).all()


def test_jobs_on_the_pool_may_use_it_again(three_threads):
    def inner(n):
        return sum(map_on_threads(lambda m: m * n, range(5)))

    assert map_on_threads(inner, range(6)) == [10 * n for n in range(6)]


@pytest.mark.parametrize("failing", range(3))
def test_after_an_error_no_job_is_left_running(three_threads, failing):
    together, running = threading.Barrier(3, timeout=60), set()

    def job(number):
        running.add(number)
        if number < 3:
            together.wait()
        time.sleep(0.02 * (number != failing))
        running.remove(number)
        if number == failing:
            raise KeyError(number)

    with pytest.raises(KeyError):
        map_on_threads(job, range(100))
    assert not running


def test_a_helper_that_never_started_holds_no_array(three_threads):
    together = threading.Barrier(3, timeout=60)

    def is_freed(_):
        together.wait()
        held = weakref.ref(array := np.zeros(9))
        run_in_blocks(lambda first, stop, array: None, 9, array, voxels_each=10**6)
        del array
        freed = held() is None
        together.wait()
        return freed

    assert all(map_on_threads(is_freed, range(3)))


def test_blas_is_left_as_it_was():
    def counts():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    import scipy.linalg  # noqa: F401

    before = counts()
    with serial_blas():
        assert set(counts()) == {1}
    assert counts() == before


def test_the_disk_cache_hits_until_a_formula_in_another_file_changes(tmp_path):
    helper = "from isofront.backend.compile import formula\n@formula\ndef step(x):\n    return x + {}\n"
    (tmp_path / "loop.py").write_text(
        textwrap.dedent("""
            from helper import step
            from isofront.backend.compile import kernel, on_compile
            @kernel
            def loop(x):
                return step(x)
            with on_compile(lambda: print("compiled", end=" ")):
                print(loop(1))
        """)
    )

    def run():
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "loop.py"], cwd=tmp_path, env=env, text=True).strip()

    (tmp_path / "helper.py").write_text(helper.format(1))
    assert [run(), run()] == ["compiled 2", "2"]
    (tmp_path / "helper.py").write_text(helper.format(5))
    assert run() == "compiled 6"


def test_a_cached_kernel_that_allocates_runs_without_numbas_compiler(tmp_path):
    (tmp_path / "loop.py").write_text(
        textwrap.dedent("""
            import sys
            import numpy as np
            from isofront.backend.compile import kernel
            @kernel
            def roots(count):
                return np.array([np.exp(np.log(each) / 2) for each in range(1, count)])
            print(round(roots(5)[-1]), "numba.np.arraymath" in sys.modules)
        """)
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "loop.py"]
    first, second = (subprocess.check_output(command, cwd=tmp_path, env=env, text=True) for _ in range(2))
    assert (first.split(), second.split()) == (["2", "True"], ["2", "False"])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.integers(1, 12), min_size=2, max_size=3),
    st.sampled_from("CF"),
    st.booleans(),
    st.integers(0, 99),
)
def test_work_in_slabs_matches_whole_arrays(shape, order, masked, seed):
    rng = np.random.default_rng(seed)
    values = np.asarray(rng.normal(size=shape), order=order)[::-1]
    labels, mask = (values > 0).astype(np.uint8), rng.random(shape) < 0.9 if masked else None
    assume(mask is None or mask.any())

    def results():
        blocks = Blocks(values.shape, (1.0,) * values.ndim, 3.0)
        return (
            copied(values, np.float32),
            threads.copy_into(np.empty(values.shape, order="F"), values),
            robust_range(values, mask),
            deep_inside(labels, [2] * values.ndim),
            crossings(labels, values.ndim - 1),
            blocks.expanded(blocks.sums(values)),
        )

    whole = results()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "_SLAB_VOXELS", 5)
        patch.setattr(threads, "_TILE_SIDE", 3)
        patch.setattr(threads, "_VOXELS_WORTH_A_THREAD", 1)
        assert all(map(np.array_equal, results(), whole))


def test_a_tally_on_threads_counts_each_voxel_once(three_threads):
    rows, columns = np.random.default_rng(0).integers(0, (3, 200), (1_000_003, 2), np.uint8).T.copy()
    expected = np.bincount(rows.astype(int) * 200 + columns).reshape(3, 200)
    assert np.array_equal(joint_counts(rows, columns, (3, 200)), expected)
