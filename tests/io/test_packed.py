import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from isofront.io import gzipped
from isofront.io.boxed import Boxed, planes_of
from isofront.io.packed import Packing, Slabs, read_arrays, write_arrays

TYPES = st.sampled_from(["?", "u1", ">i2", "f2", "f4", "f8", "i8"])
PACKINGS = st.builds(Packing, st.integers(0, 2), st.integers(0, 2), st.booleans())


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(arrays(TYPES, array_shapes(max_dims=4, max_side=5)), PACKINGS, st.data())
def test_every_bit_and_the_layout_come_back(tmp_path_factory, array, packing, data):
    array = array.transpose(data.draw(st.permutations(range(array.ndim))))
    path = tmp_path_factory.getbasetemp() / "packed.zip"
    write_arrays(path, {"a": array, "flipped": array[::-1], "empty": np.zeros(0)}, {"a": packing})
    back = read_arrays(path)
    assert (back["a"].dtype, back["a"].shape, back["empty"].shape) == (array.dtype, array.shape, (0,))
    assert back["a"].tobytes() == back["flipped"][::-1].tobytes() == array.tobytes()
    assert np.isfortran(back["a"]) == np.isfortran(array)


def test_a_smooth_field_of_several_pieces_shrinks_to_a_third(tmp_path):
    x, y = np.ogrid[:1500, :1000]
    field = np.exp(0.2 * np.sin(x / 300) * np.cos(y / 200)).astype(np.float32)
    write_arrays(tmp_path / "a.zip", {"a": field}, {"a": Packing(shuffle=2, differences=2)})
    assert (tmp_path / "a.zip").stat().st_size < field.nbytes / 3
    assert np.array_equal(read_arrays(tmp_path / "a.zip")["a"], field)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("beyond", "excluded"), [(0, 0), (1, 0), (0, 5), (-5, 5)])
def test_the_planes_of_a_boxed_map_make_the_whole(masked, beyond, excluded):
    random, box = np.random.default_rng(0), np.s_[1:3, 0:4, 2:5]
    mask = random.random((4, 5, 6)) < 0.5 if masked else np.ones((4, 5, 6), bool)
    expected = np.where(mask, beyond, excluded).astype(float)
    expected[box] = random.random((2, 4, 3))
    field = Boxed(mask.shape, box, expected[box], mask if masked else None, beyond, excluded)
    assert np.array_equal(field.whole(), expected)
    assert np.array_equal(np.stack(list(field.planes()), axis=-1), expected)


def test_an_array_in_uneven_slabs_comes_back_whole(tmp_path):
    array = np.random.default_rng(0).random((3, 9, 4, 5), np.float32)
    slabs = Slabs(array.shape, array.dtype, 1, np.split(array, [2, 2, 8], axis=1))
    write_arrays(tmp_path / "a.zip", {"a": slabs}, {})
    assert np.array_equal(read_arrays(tmp_path / "a.zip")["a"], array)


@pytest.mark.parametrize("order", "CF")
def test_planes_are_the_same_however_the_volume_is_laid_out(order):
    array = np.asarray(np.random.default_rng(0).random((5, 33, 37)), order=order)
    assert np.array_equal(np.stack(list(planes_of(array)), axis=-1), array)


def test_repeated_pieces_make_one_valid_gzip_stream(tmp_path):
    blank, noise = bytes(70_000), np.random.default_rng(0).bytes(5_000)
    pieces = [b"start", blank, blank, noise, noise, blank, b"", blank]
    with (tmp_path / "a.gz").open("wb") as file:
        gzipped.write_pieces(file, pieces)
    assert zlib.decompress((tmp_path / "a.gz").read_bytes(), wbits=31) == b"".join(pieces)
    gzipped.read_into(read := np.empty((1000, 145), np.uint8), tmp_path / "a.gz", 5)
    assert read.tobytes() == b"".join(pieces[1:4])
    with pytest.raises(EOFError):
        gzipped.read_into(np.empty(10**6, np.uint8), tmp_path / "a.gz", 0)
