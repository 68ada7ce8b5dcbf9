"""Windows, geodesic distances and the network's input, against closed forms and naive references."""

from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from isofront.arrays import whole_box
from isofront.prior.encoding import View, encode
from isofront.prior.geodesic import geodesic_distances
from isofront.prior.window import Window

SHAPE, SPACING = (90, 70, 20), (1.0, 1.0, 4.0)
SIDES = pytest.mark.parametrize("side", [14.0, 40.0, 61.0, 200.0])


def window_of(side):
    return Window(np.array([44.3, 35.0, 9.6]), side, SHAPE, SPACING)


@pytest.mark.parametrize("side", [14.0, 40.0, 61.0])
def test_a_ramp_survives_the_way_to_the_cells_and_back(side):
    window, ramp = window_of(side), np.tensordot([1.0, -2.0, 3.0], np.indices(SHAPE), 1)
    (cells,), known = window.image((ramp + 1e9,), None)
    inner = tuple(slice(each.start + 2, each.stop - 1) for each in window.roi)
    assert known.all()
    assert np.ptp(window.on_voxels(cells, inner) - ramp[inner]) < 0.01 * np.ptp(ramp[inner])


@SIDES
def test_no_seed_in_a_window_is_lost(side):
    window, seed = window_of(side), np.array([[45, 33, 10]])
    places = window.to_voxels(np.argwhere(window.counts(seed)))
    assert len(places)
    assert (np.abs(places - seed) <= np.maximum(window.steps, 1) / 2 + 1e-9).all()


@SIDES
def test_a_slices_counts_are_those_of_its_voxels(side):
    voxels = np.argwhere(np.indices(SHAPE)[2] == 10)
    assert np.array_equal(window_of(side).slice_counts(2, 10), window_of(side).counts(voxels))


def test_what_lies_beyond_the_mask_or_the_image_is_unknown_and_unread():
    mask = np.indices(SHAPE)[0] < 45
    (cells,), known = window_of(200.0).image((np.where(mask, 7.0, np.nan),), mask)
    assert known.sum() * 5.0**3 == pytest.approx(mask.sum() * 4, rel=0.15)
    assert np.ptp(cells[known]) == 0
    assert np.array_equal(window_of(200.0).region(whole_box(SHAPE), mask) & known, known)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(1, 6), min_size=2, max_size=3), st.integers(0, 99))
def test_geodesic_distances_are_dijkstras(shape, seed):
    random = np.random.default_rng(seed)
    values, index = random.random((2, *shape), np.float32), np.arange(np.prod(shape)).reshape(shape)
    sources = [index == random.integers(index.size) for _ in range(2)]
    ends = [np.concatenate([np.delete(index, end, a).ravel() for a in range(index.ndim)]) for end in (0, -1)]
    costs = np.abs(values.reshape(2, -1)[:, ends[0]] - values.reshape(2, -1)[:, ends[1]]).sum(axis=0) + 0.1
    graph = coo_array((costs, ends), shape=(index.size,) * 2).tocsr()
    expected = dijkstra(graph, directed=False, indices=[each.argmax() for each in sources])
    np.testing.assert_allclose(
        geodesic_distances(values, 0.1, sources, 16).reshape(2, -1), expected, atol=1e-4
    )


def test_the_input_does_not_depend_on_the_images_units():
    image = np.random.default_rng(0).random((1, 128, 128), np.float32)
    click = np.pad(np.ones((2, 2), bool), 63)
    plain, other = (
        encode(View(each, click | True, click, click & False)) for each in (image, 300 * image - 40)
    )
    assert np.abs(plain - other).mean() < 1e-3


def test_the_weights_ship_and_are_small():
    sizes = [len(files("isofront.prior").joinpath(f"weights{ndim}d.onnx").read_bytes()) for ndim in (2, 3)]
    assert 1e6 < sum(sizes) < 10e6
