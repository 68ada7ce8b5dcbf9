"""ImageJ and OME stacks, folders of slices, and OME-Zarr."""

import sys

import numpy as np
import PIL.Image
import pytest
import tifffile
from grids_for_tests import noise
from numpy.testing import assert_allclose, assert_array_equal

from isofront import InputError, load
from isofront.inputs.prepare import prepare
from isofront.io import write_like

STACK = noise((12, 9, 11), "u2")


def test_imagej_leaves_out_a_step_of_one(tmp_path):
    metadata = {"axes": "ZYX", "unit": "micron"}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, resolution=(4, 2), metadata=metadata)
    assert load(tmp_path / "a.tif").spacing == pytest.approx((1e-3, 0.5e-3, 0.25e-3))


def test_imagej_inches_come_from_dots_per_inch(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", STACK[0], imagej=True, resolution=(72, 72), metadata={"unit": "inch"}
    )
    assert not load(tmp_path / "a.tif").calibrated


@pytest.mark.parametrize(
    ("stored", "calibration", "value", "warnings"),
    [
        (np.uint16(32773), {"cf": 0, "c0": -32768.0, "c1": 1.0}, np.int16(5), 0),
        (np.int16(-5), {"cf": 0, "c0": -32768.0, "c1": 1.0}, np.int16(-5), 0),
        (np.uint8(10), {"cf": 1, "c0": 1, "c1": 0.5, "c2": 2}, np.float32(206), 0),
        (np.uint8(10), {"cf": 7, "c0": 1, "c1": 2, "c2": 3, "c3": 4}, np.uint8(10), 1),
    ],
)
def test_imagej_calibrates_values(tmp_path, stored, calibration, value, warnings):
    tifffile.imwrite(tmp_path / "a.tif", np.full((5, 6), stored), imagej=True, metadata=calibration)
    image = load(tmp_path / "a.tif")
    assert_array_equal(image.data, np.full((5, 6), value), strict=True)
    assert len(image.warnings) == warnings


def assert_is_a_time_series(path, data, axes):
    with pytest.raises(InputError, match=r"3 volumes.*--frame"):
        load(path)
    with pytest.raises(InputError, match="from 0 to 2"):
        load(path, frame=3)
    image = load(path, frame=2)
    assert_array_equal(image.data, np.moveaxis(data[2], axes.index("C") - 1, -1) if "C" in axes else data[2])
    assert image.spacing == pytest.approx((2e-3, 0.5e-3, 0.25e-3)[-len(image.shape) :])
    assert len(load(path, channel_axis=-1).channels) == 3 * len(image.channels)
    return image


def time_series(axes):
    return noise([{"T": 3, "Z": 5, "C": 2, "Y": 9, "X": 11}[axis] for axis in axes], "u2")


@pytest.mark.parametrize("axes", ["TYX", "TZYX", "TCYX", "TZCYX"])
@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_a_time_axis_holds_frames(tmp_path, axes, flavour):
    sizes = {"unit": "um", "spacing": 2, "PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25}
    options = {flavour: True, "resolution": (4, 2), "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / "a.tif", time_series(axes), metadata={"axes": axes, **sizes}, **options)
    image = assert_is_a_time_series(tmp_path / "a.tif", time_series(axes), axes)
    written = load(write_like(image.channels[0], image, tmp_path / "labels"))
    assert (written.shape, written.spacing) == (image.shape, pytest.approx(image.spacing))


def save_slices(folder, planes, name="slice {}.png", numbers=None):
    folder.mkdir(exist_ok=True)
    for number, plane in zip(numbers or range(1, len(planes) + 1), planes, strict=True):
        PIL.Image.fromarray(plane).save(folder / name.format(number))
    return folder


@pytest.mark.parametrize("name", ["slice {}.png", "day3_z{}.TIF", "{:04}.bmp", "z{:.1f}um.tiff"])
def test_a_folder_of_slices_is_a_volume_in_natural_order(tmp_path, name):
    stack = STACK.astype("u1") if name.endswith("bmp") else STACK
    (save_slices(tmp_path / "scan", stack, name) / "log.txt").write_text("Not a picture.")
    image = load(tmp_path / "scan")
    assert_array_equal(image.data, stack, strict=True)
    assert (image.calibrated, image.warnings, len(image.source.files)) == (False, (), 12)
    assert_array_equal(load(write_like(image.data, image, tmp_path / "labels")).data, stack)


def test_a_folder_of_painted_slices_gives_seeds(tmp_path):
    layers = np.zeros((*STACK.shape, 4), np.uint8)
    layers[3, 2:6, 2:6], layers[9, 4:8, 5:9] = (255, 0, 0, 255), (0, 0, 255, 255)
    prepared = prepare(save_slices(tmp_path / "scan", STACK), save_slices(tmp_path / "seeds", layers))
    assert_array_equal(prepared.problem.seeds, (layers[..., 0] > 0) + 2 * (layers[..., 2] > 0))


def test_a_preview_and_irregular_numbers_are_warned_of(tmp_path):
    save_slices(tmp_path, STACK[:3], numbers=[1, 20, 300])
    save_slices(tmp_path, STACK[:1, :4], "preview.png")
    image = load(tmp_path)
    assert_array_equal(image.data, STACK[:3])
    assert ["not numbered evenly" in image.warnings[0], "passed over" in image.warnings[1]] == [True, True]


@pytest.mark.parametrize(
    ("planes", "name", "numbers", "cause"),
    [
        (STACK[:1], "z{}.png", [6], "missing between z4.png and z6.png"),
        (STACK[:1, :4], "z{}.png", [5], "z5.png has 4 × 11 values"),
        (STACK[:2], "mask{}.png", [1, 2], "2 sequences"),
        (STACK[:1], "z{:02}.png", [4], "share a number"),
    ],
)
def test_pictures_that_are_not_one_volume(tmp_path, planes, name, numbers, cause):
    save_slices(tmp_path, STACK[:4], "z{}.png")
    with pytest.raises(InputError, match=cause):
        load(save_slices(tmp_path, planes, name, numbers))


def test_unrelated_pictures_are_not_a_volume(tmp_path):
    with pytest.raises(InputError, match="no numbered pictures"):
        load(save_slices(tmp_path, STACK[:2], "{}.png", ["image", "seeds"]))


@pytest.mark.parametrize("mode", ["L", "RGB", "P"])
def test_bmp(tmp_path, mode):
    picture = PIL.Image.fromarray(noise((9, 11, 3), "u1")).convert(mode)
    picture.save(tmp_path / "a.bmp")
    shown = picture.convert("RGB") if mode == "P" else picture
    assert_array_equal(prepare(tmp_path / "a.bmp", classes=2).image.data, np.asarray(shown))


def save_zarr(path, data, axes, version="0.4", unit="micrometer"):
    zarr = pytest.importorskip("zarr")
    group = zarr.open_group(path, mode="w", zarr_format=3 if version == "0.5" else 2)
    kinds = {"T": {"type": "time"}, "C": {"type": "channel"}}
    levels = []
    for level in range(2):
        values = data[..., :: 2**level, :: 2**level]
        group.create_array(str(level), shape=values.shape, dtype=values.dtype)[...] = values
        scale = [{"Z": 2, "Y": 0.5 * 2**level, "X": 0.25 * 2**level}.get(axis, 1) for axis in axes]
        levels.append({"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]})
    described = [{"name": axis.lower(), **kinds.get(axis, {"type": "space", "unit": unit})} for axis in axes]
    metadata = {"multiscales": [{"axes": described, "datasets": levels}]}
    group.attrs.update({"ome": {"version": version, **metadata}} if version == "0.5" else metadata)
    return path


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_and_its_coarser_levels(tmp_path, version):
    path = save_zarr(tmp_path / "a.ome.zarr", STACK[None, None], "TCZYX", version)
    fine, coarse = load(path), load(path / "1")
    assert_array_equal(fine.data, STACK, strict=True)
    assert_array_equal(coarse.data, STACK[:, ::2, ::2])
    assert_allclose([fine.spacing, coarse.spacing], [(2e-3, 0.5e-3, 0.25e-3), (2e-3, 1e-3, 0.5e-3)])
    assert any(path / "0" in file.parents for file in fine.source.files)
    assert write_like(fine.data, fine, tmp_path / "labels").suffix == ".tif"


@pytest.mark.parametrize("axes", ["TYX", "TCZYX"])
def test_an_ome_zarr_time_series(tmp_path, axes):
    assert_is_a_time_series(save_zarr(tmp_path / "a.zarr", time_series(axes), axes), time_series(axes), axes)


def test_ome_zarr_in_a_container_and_without_a_unit(tmp_path):
    save_zarr(tmp_path / "a.zarr/0", STACK, "ZYX", unit="")
    (tmp_path / "a.zarr/.zgroup").write_text('{"zarr_format": 2}')
    assert not load(tmp_path / "a.zarr").calibrated
    save_zarr(tmp_path / "a.zarr/1", STACK, "ZYX")
    with pytest.raises(InputError, match="give the folder of one"):
        load(tmp_path / "a.zarr")


def test_without_zarr_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "zarr", None)
    (tmp_path / "zarr.json").write_text("{}")
    with pytest.raises(InputError, match=r'pip install ".\[zarr\]"'):
        load(tmp_path)
