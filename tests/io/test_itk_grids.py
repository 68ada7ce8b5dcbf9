"""Files as ITK reads them, and labels that were saved on the grid that ITK gave an image."""

import gzip
import subprocess
import sys
import zlib

import nrrd
import numpy as np
import PIL.Image
import pytest
import SimpleITK
import tifffile
from grids_for_tests import OBLIQUE, noise
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threshold_model import Threshold

import isofront.io.nrrd
from isofront import Image, InputError, load, save_image
from isofront.inputs.placement import from_itk_points
from isofront.inputs.prepare import prepare
from isofront.io.memory import as_image
from isofront.phantoms import ball

DATA = noise((4, 5, 6))
RAW = DATA.tobytes("F")
NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 4 5 6\nendian: little\n"
META = "ObjectType = Image\nNDims = 3\nDimSize = 4 5 6\nElementType = MET_SHORT\n"
SLICE_NAMES = "".join(f"s{index}.raw\n" for index in range(6))


def assert_read_as_itk_does(path):
    ours, theirs = load(path), as_image(SimpleITK.ReadImage(path), "ITK's image")
    assert_array_equal(ours.data, theirs.data, strict=True)
    assert_allclose(ours.affine, theirs.affine, atol=1e-6)
    return ours


@pytest.fixture
def raw_files(tmp_path):
    contents = {
        "all.raw": RAW,
        "padded.raw": bytes(16) + RAW,
        "big.raw": DATA.astype(">i2").tobytes("F"),
        "all.zraw": zlib.compress(RAW),
        "all.txt": " ".join(map(str, DATA.ravel("F"))).encode() + b"\n",
        **{f"half{index}.raw": RAW[120 * index : 120 * index + 120] for index in range(2)},
        **{f"s{index}.raw": DATA[..., index].tobytes("F") for index in range(6)},
        **{f"z{2 * index:03}.gz": gzip.compress(DATA[..., index].tobytes("F")) for index in range(6)},
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.mark.parametrize(
    "fields",
    [
        "encoding: raw\ndata file: s%d.raw 0 5 1",
        "encoding: raw\ndata file: s%d.raw 5 0 -1 2",
        "encoding: gzip\ndata file: z%03d.gz 0 10 2",
        f"encoding: raw\ndata file: LIST\n{SLICE_NAMES.strip()}",
        "encoding: raw\ndata file: LIST 3\nhalf0.raw\nhalf1.raw",
        "encoding: raw\nbyte skip: -1\ndatafile: padded.raw",
        "encoding: raw\nspacings: 1 -2 3\naxis mins: 10 20 30\ndata file: all.raw",
        "encoding: raw\nspacings: 1 2 3\naxismins: 10 20 30\ncenters: cell node ???\ndata file: all.raw",
        "encoding: raw\nspacings: 1 2 3\naxis mins: 10 20 30\ncenterings: node node node\ndata file: all.raw",
    ],
)
def test_nrrd_headers(raw_files, fields):
    (raw_files / "a.nhdr").write_text(f"{NRRD}{fields}\n")
    image = assert_read_as_itk_does(raw_files / "a.nhdr")
    assert image.placed == ("mins" in fields)
    assert len(image.source.files) == 1 + (
        2 if "half" in fields else 6 if "%" in fields or "LIST" in fields else 1
    )


def test_an_nrrd_range_gives_the_spacing(raw_files):
    fields = (
        "encoding: raw\naxis mins: 0 0 0\naxis maxs: 2 8 18\ncenters: cell node cell\ndata file: all.raw\n"
    )
    (raw_files / "a.nhdr").write_text(NRRD + fields)
    assert load(raw_files / "a.nhdr").spacing == (0.5, 2, 3)


@pytest.mark.parametrize(
    "fields",
    [
        "ElementDataFile = s%d.raw 0 5 1",
        f"ElementDataFile = LIST\n{SLICE_NAMES}",
        f"ElementDataFile = LIST 2D\n{SLICE_NAMES}",
        "HeaderSize = 16\nElementDataFile = padded.raw",
        "HeaderSize = -1\nElementDataFile = padded.raw",
        "ElementByteOrderMSB = True\nElementDataFile = big.raw",
        "BinaryData = True\nBinaryDataByteOrderMSB = True\nElementDataFile = big.raw",
        "BinaryData = False\nElementDataFile = all.txt",
        "CompressedData = True\nElementDataFile = all.zraw",
        "ElementSize = 1 2 3\r\nPosition = 7 8 9\r\nElementDataFile = all.raw\r",
        "ElementSize = 9 9 9\nElementSpacing = 1 2 3\nElementDataFile = all.raw",
        "ElementSpacing = 1 2 3\nOrientation = 0 1 0 0 0 1 1 0 0\nElementDataFile = all.raw",
        "Origin = 7 8 9\nAnatomicalOrientation = ASL\nElementDataFile = all.raw",
    ],
)
def test_metaimage_headers(raw_files, fields):
    (raw_files / "a.mhd").write_bytes(f"{META}{fields}\n".encode())
    assert_array_equal(assert_read_as_itk_does(raw_files / "a.mhd").data, DATA)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(2, 5), min_size=2, max_size=3),
    st.integers(1, 3),
    st.sampled_from(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]),
    st.booleans(),
)
def test_metaimage_goes_both_ways_with_itk(tmp_path_factory, shape, channels, dtype, compressed):
    folder, affine = tmp_path_factory.mktemp("meta"), OBLIQUE if len(shape) == 3 else np.diag([-2, 3, 1, 1])
    image = Image(noise((*shape, channels) if channels > 1 else shape, dtype), affine, channels > 1)
    ours = save_image(image, folder / "ours.mhd")
    assert_array_equal(assert_read_as_itk_does(ours).data, image.data)
    SimpleITK.WriteImage(SimpleITK.ReadImage(ours), folder / "theirs.mha", compressed)
    assert_allclose(assert_read_as_itk_does(folder / "theirs.mha").affine[:, :2], affine[:, :2], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "header"),
    [("a.nhdr", f"{NRRD}encoding: raw\ndata file: "), ("a.mhd", f"{META}ElementDataFile = ")],
)
@pytest.mark.parametrize(
    ("files", "cause"), [("s%d.raw 0 999999999 1", "s6.raw"), ("s%d.raw 0 4 1", "truncated")]
)
def test_missing_data_files_are_named(raw_files, name, header, files, cause):
    (raw_files / name).write_text(f"{header}{files}\n")
    with pytest.raises(InputError, match=cause):
        load(raw_files / name)


def test_metaimage_needs_no_simpleitk(tmp_path):
    script = """
import sys
sys.modules["SimpleITK"] = None
import isofront, numpy
print(isofront.load(isofront.save_image(isofront.Image(numpy.ones((2, 3, 4))), sys.argv[1])).data.sum())
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.mha"]).strip() == b"24.0"


def drawn_in_itk(image_path, voxel, crop, spacing=None, length=1):
    """Label a row of voxels, from one that is given as ITK's index, on the grid that ITK gives the file."""
    scan = SimpleITK.ReadImage(image_path)
    if scan.GetDimension() == 2:
        scan, voxel = SimpleITK.JoinSeries([scan]), (*voxel, 0)
    scan.SetSpacing(spacing or scan.GetSpacing())
    labels = SimpleITK.Image(scan.GetSize(), SimpleITK.sitkUInt8)
    labels.CopyInformation(scan)
    for step in range(length):
        labels[(voxel[0] + step, *voxel[1:])] = 1
    labels = labels[tuple(slice(max(at - 2, 0), at + 4) for at in voxel)] if crop else labels
    labels.SetMetaData("Segment0_Name", "spot")
    SimpleITK.WriteImage(labels, path := image_path.with_name("drawn.seg.nrrd"))
    return path


def seeded_voxels(image_path, seeds, **options):
    return np.argwhere(prepare(image_path, seeds, **options).problem.seeds).tolist()


@pytest.fixture(params=[("um", 50), ("um", 1), ("cm", 0.1), ("m", 0.002)])
def scan_in_other_units(request, tmp_path):
    unit, step = request.param
    header = {"space": "LPS", "space directions": step * np.eye(3), "space units": [unit] * 3}
    header["space origin"] = [0, 0, 0] if step == 1 else [300 * step, -40 * step, 7 * step]
    nrrd.write(str(tmp_path / "scan.nrrd"), noise((20, 22, 24)), header)
    return tmp_path / "scan.nrrd"


@pytest.mark.parametrize("crop", [False, True])
def test_labels_from_itk_lie_on_a_scan_whose_unit_it_dropped(scan_in_other_units, crop):
    drawn = drawn_in_itk(scan_in_other_units, (11, 15, 19), crop)
    assert seeded_voxels(scan_in_other_units, drawn) == [[11, 15, 19]]
    mask = drawn_in_itk(scan_in_other_units, (11, 15, 19), crop, length=2)
    inside = prepare(scan_in_other_units, mask=mask, classes=2).problem.mask
    assert np.argwhere(inside).tolist() == [[11, 15, 19], [12, 15, 19]]


def test_labels_in_true_mm_stay_where_they_are(scan_in_other_units, tmp_path):
    scan, labels = load(scan_in_other_units), np.zeros((10, 11, 12), np.uint8)
    labels[5, 6, 7] = 1
    coarse = scan.affine @ [[2, 0, 0, 0.5], [0, 2, 0, 0.5], [0, 0, 2, 0.5], [0, 0, 0, 1]]
    found = seeded_voxels(scan_in_other_units, save_image(Image(labels, coarse), tmp_path / "labels.nii"))
    assert (len(found), found[0], found[-1]) == (8, [10, 12, 14], [11, 13, 15])


@pytest.mark.parametrize("spacing", [None, 0.01])
@pytest.mark.parametrize(("name", "dpi"), [("a.tif", (96, 96)), ("a.jpg", (72, 300)), ("a.png", (96, 96))])
def test_a_cropped_segmentation_lands_where_it_was_drawn_on_a_picture(tmp_path, name, dpi, spacing):
    PIL.Image.fromarray(noise((100, 150), "u1")).save(tmp_path / name, dpi=dpi)
    drawn = drawn_in_itk(tmp_path / name, (125, 80), crop=True)
    assert seeded_voxels(tmp_path / name, drawn, spacing=spacing) == [[80, 125]]


def test_a_pixel_size_that_was_typed_into_slicer(tmp_path):
    PIL.Image.fromarray(noise((100, 150), "u1")).save(tmp_path / "a.png")
    drawn = drawn_in_itk(tmp_path / "a.png", (125, 80), crop=True, spacing=(0.004, 0.004, 1))
    assert seeded_voxels(tmp_path / "a.png", drawn) == [[80, 125]]


def test_a_cropped_segmentation_on_a_calibrated_stack(tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(
        tmp_path / "a.tif", noise((9, 20, 30), "u1"), imagej=True, resolution=(4, 4), metadata=metadata
    )
    assert seeded_voxels(tmp_path / "a.tif", drawn_in_itk(tmp_path / "a.tif", (25, 12, 6), crop=True)) == [
        [6, 12, 25]
    ]


def test_points_from_itk_and_in_true_mm_both_reach_their_voxel(scan_in_other_units):
    scan = load(scan_in_other_units)
    true = (scan.affine @ [11, 15, 19, 1])[None, :3]
    placed = SimpleITK.ReadImage(scan_in_other_units).TransformIndexToPhysicalPoint((11, 15, 19))
    assert_allclose(from_itk_points(np.multiply([placed], (-1, -1, 1)), scan), true)
    assert_allclose(from_itk_points(true, scan), true)


def test_a_segmentation_for_slicer_lies_on_the_scan_there_and_here(scan_in_other_units, tmp_path):
    scan = load(scan_in_other_units)
    isofront.io.nrrd.write(scan, tmp_path / "s.nrrd", {"Segmentation_ReferenceImageExtentOffset": "0 0 0"})
    assert SimpleITK.ReadImage(tmp_path / "s.nrrd").IsSameImageGeometryAs(
        SimpleITK.ReadImage(scan_in_other_units)
    )
    assert_allclose(load(tmp_path / "s.nrrd").affine, scan.affine)


def test_a_segmentation_for_slicer_lies_on_a_picture_with_dots_per_inch(tmp_path):
    disc = ball((1, 1), (40, 56), centre=(3, -9), noise=0)
    PIL.Image.fromarray(disc.image.data.astype(np.uint8)).save(tmp_path / "a.tif", dpi=(96, 300))
    result = isofront.segment(tmp_path / "a.tif", disc.seeds, method=Threshold())
    exported = isofront.load_result(result.save(tmp_path / "first")).save(tmp_path / "out", export="slicer")
    path = exported / "labels.seg.nrrd"
    assert_allclose(
        SimpleITK.ReadImage(path).GetSpacing()[:2], SimpleITK.ReadImage(tmp_path / "a.tif").GetSpacing()
    )
    assert isofront.compare(result, path)[1].dice == 1
