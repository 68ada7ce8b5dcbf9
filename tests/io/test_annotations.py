"""Seeds and masks as other tools save them."""

import json
from pathlib import Path

import highdicom as hd
import numpy as np
import pytest
from dicom_files import new_uid, save, slices, structure_set
from grids_for_tests import OBLIQUE, noise, shifted, world
from nibabel.affines import apply_affine
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.sr.codedict import codes

from isofront import Image, InputError, Point, load, save_image
from isofront.image import ClassStyle
from isofront.inputs.prepare import prepare
from isofront.io import nrrd

REAL = Path(__file__).parents[3] / "shared/files"
SCAN = Image(noise((21, 23, 12)), OBLIQUE)
LABELS = np.zeros(SCAN.shape, np.uint8)
LABELS[4:9, 5:9, 2:4], LABELS[12:15, 10:18, 8] = 1, 2


def segment_fields(index, name, value, layer):
    fields = {
        "ID": f"S{index}",
        "Name": name,
        "Color": "1 0.2 0",
        "LabelValue": str(value),
        "Layer": str(layer),
    }
    return {f"Segment{index}_{key}": text for key, text in fields.items()}


def test_a_cropped_slicer_segmentation_keeps_its_place_names_and_colours(tmp_path):
    cropped = Image(LABELS[4:15, 5:18, 2:9] * 3, shifted(OBLIQUE, (4, 5, 2)))
    fields = segment_fields(0, "Tumeur: côté <b>", 3, 0) | segment_fields(1, "Fond", 6, 0)
    nrrd.write(cropped, tmp_path / "s.seg.nrrd", fields | segment_fields(2, "Never drawn", 7, 0))
    prepared = prepare(SCAN, tmp_path / "s.seg.nrrd")
    assert_array_equal(prepared.problem.seeds, LABELS * 3)
    assert prepared.styles == {
        3: ClassStyle("Tumeur: côté <b>", (255, 51, 0)),
        6: ClassStyle("Fond", (255, 51, 0)),
    }


@pytest.mark.parametrize(("stored", "name"), [(r"a\\b", r"a\b"), (r"a\b", r"a\b"), (r"a\\n", r"a\n")])
def test_a_backslash_in_a_name_is_not_doubled(tmp_path, stored, name):
    nrrd.write(Image(LABELS, OBLIQUE), tmp_path / "s.seg.nrrd", segment_fields(0, stored, 1, 0))
    assert load(tmp_path / "s.seg.nrrd").styles[1].name == name


def test_layers_keep_every_segment_and_one_can_be_picked(tmp_path):
    around = np.zeros_like(LABELS)
    around[2:11, 3:11, 1:5] = 1
    fields = segment_fields(0, "core", 1, 0) | segment_fields(1, "far", 2, 0) | segment_fields(2, "all", 1, 1)
    path = tmp_path / "s.seg.nrrd"
    nrrd.write(Image(np.stack([LABELS, around], axis=-1), OBLIQUE, has_channels=True), path, fields)
    prepared = prepare(SCAN, path)
    assert_array_equal(prepared.problem.seeds, np.where(LABELS, LABELS, 3 * around))
    assert "overlap in 40 voxels" in prepared.warnings[0]
    picked = prepare(SCAN, f"{path}::core, far", mask=f"{path}::all")
    assert_array_equal(picked.problem.mask, around)
    assert_array_equal(prepare(SCAN, picked.sources["seeds"]).problem.seeds, LABELS)
    with pytest.raises(InputError, match=r"no segment 'rim'\. It has: 'core', 'far', 'all'"):
        prepare(SCAN, f"{path}::rim")


VOXELS = {"tumour-1": (5, 6, 3), "fat, deep-1": (14, 15, 8), "tumour-2": (8, 15, 3)}


def positions(system):
    signs = (-1, -1, 1) if system in ("LPS", "1") else 1
    return {label: (apply_affine(OBLIQUE, voxel) * signs).tolist() for label, voxel in VOXELS.items()}


def assert_holds_the_points(prepared):
    expected = [Point(1 + label.startswith("fat"), voxel) for label, voxel in VOXELS.items()]
    assert_array_equal(prepared.problem.seeds, prepare(SCAN, expected).problem.seeds)
    assert [style.name for style in prepared.styles.values()] == ["tumour", "fat, deep"]


@pytest.mark.parametrize("system", ["LPS", "RAS"])
def test_markups_in_json_one_file_a_class(tmp_path, system):
    paths = [tmp_path / "tumour.mrk.json", tmp_path / "fat.mrk.json"]
    for path in paths:
        points = [{"label": k, "position": at} for k, at in positions(system).items() if k[0] == path.name[0]]
        points.append({"label": "unplaced", "position": "", "positionStatus": "undefined"})
        markup = {
            "coordinateSystem": system,
            "controlPoints": points,
            "display": {"selectedColor": [0, 1, 0]},
        }
        path.write_text(json.dumps({"markups": [markup]}))
    prepared = prepare(SCAN, paths)
    assert_holds_the_points(prepared)
    assert prepared.styles[2].colour == (0, 255, 0)


@pytest.mark.parametrize("system", ["LPS", "RAS", "0", "1"])
@pytest.mark.parametrize(
    ("encoding", "newline", "padding"), [("utf-8", "\n", ""), ("utf-8-sig", "\r\n", ",,,")]
)
def test_markups_in_fcsv(tmp_path, system, encoding, newline, padding):
    lines = ["# Markups fiducial file version = 5.6", f"# CoordinateSystem = {system}{padding}", padding]
    lines += [
        f'1,{x},{y},{z},0,0,0,1,1,1,0,"{label}",,,2,0' for label, (x, y, z) in positions(system).items()
    ]
    lines.append("4,0,0,0,0,0,0,1,1,1,0,unplaced,,,0,0")
    (tmp_path / "p.fcsv").write_text("\n".join(lines), encoding, newline=newline)
    assert_holds_the_points(prepare(SCAN, tmp_path / "p.fcsv"))


@pytest.mark.parametrize(
    ("row", "is_clear"),
    [
        ("total,{},,,,,,,,,,", True),
        ("Mean:,1,2,3", True),
        (",{},0,0,0,3,3,3,0,Total,,", True),
        ("Summe,{},,,,,,,,,,", False),
        (",{},0,0,0,3,3,3,0,alle,,", False),
    ],
)
def test_a_total_in_an_fcsv_is_not_a_point(tmp_path, row, is_clear):
    points = positions("RAS")
    lines = [f'1,{x},{y},{z},0,0,0,1,1,1,0,"{label}",,' for label, (x, y, z) in points.items()]
    lines.append(row.format(",".join(f"{each:.2f}" for each in np.sum(list(points.values()), axis=0))))
    (tmp_path / "p.fcsv").write_text("\n".join(["# CoordinateSystem = RAS", *lines]))
    if is_clear:
        assert_holds_the_points(prepare(SCAN, tmp_path / "p.fcsv"))
    else:
        with pytest.raises(InputError, match=r"Line 5.*the sum or the mean"):
            prepare(SCAN, tmp_path / "p.fcsv")


def test_markups_join_the_class_of_their_name_or_take_a_free_number(tmp_path):
    nrrd.write(
        Image(LABELS, OBLIQUE),
        tmp_path / "s.seg.nrrd",
        segment_fields(0, "a", 1, 0) | segment_fields(1, "tumour", 2, 0),
    )
    points = [{"label": label, "position": at} for label, at in positions("LPS").items()]
    (tmp_path / "p.mrk.json").write_text(json.dumps({"markups": [{"controlPoints": points}]}))
    prepared = prepare(SCAN, [tmp_path / "s.seg.nrrd", tmp_path / "p.mrk.json"])
    assert [prepared.problem.seeds[voxel] for voxel in VOXELS.values()] == [2, 3, 2]
    assert [style.name for style in prepared.styles.values()] == ["a", "tumour", "fat, deep"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.fcsv", "1,0,0,0,0,0,0,1,1,1,0,F-1,,", "CoordinateSystem"),
        ("p.fcsv", "# CoordinateSystem = LPS\n1;0;0;0;0;0;0;1;1;1;0;F-1;;", "Line 2.*commas"),
        ("p.fcsv", "# CoordinateSystem = LPS\n1,x,0,0,0,0,0,1,1,1,0,F-1,,", "Line 2.*three numbers"),
        ("p.fcsv", "# CoordinateSystem = LPS", "no points"),
        ("p.json", '{"markups": [{"type": "ROI"}]}', "ROI"),
        ("p.json", "[]", "not a Slicer markups"),
        ("p.json", '{"markups": [', "cannot be read"),
    ],
)
def test_bad_markups_name_their_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        prepare(SCAN, tmp_path / name)


def test_an_itk_snap_label_file_by_name_or_beside_the_seeds(tmp_path):
    seeds = save_image(Image(LABELS, OBLIQUE), tmp_path / "seeds.nii.gz")
    lines = [
        "# ITK-SnAP Label Description File",
        '0 0 0 0 0 0 0 "Clear Label"',
        '  1 255 0 9  0.5 1 1  "Œdème, #1"',
    ]
    (tmp_path / "names.txt").write_text("\r\n".join([*lines, '5\t1\t2\t3\t1\t1\t1\t"Unused"']), "utf-8-sig")
    expected = {1: ClassStyle("Œdème, #1", (255, 0, 9))}
    assert prepare(SCAN, seeds, names=tmp_path / "names.txt").styles == expected
    assert prepare(SCAN, seeds).styles == {}
    (tmp_path / "names.txt").rename(tmp_path / "seeds.txt")
    assert prepare(SCAN, seeds).styles == expected
    (tmp_path / "seeds.label").write_text('1 255 0 "Too short"')
    with pytest.raises(InputError, match="Line 1"):
        prepare(SCAN, seeds)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_dicom_seg_with_its_empty_slices_left_out(tmp_path, kind):
    datasets = slices(SCAN.data, OBLIQUE)
    save(datasets, tmp_path / "scan")
    colour = hd.color.CIELabColor.from_rgb(200, 30, 60)
    tissue = codes.SCT.Tissue
    described = [
        hd.seg.SegmentDescription(n, f"part {n}", tissue, tissue, "MANUAL", display_color=colour)
        for n in (1, 2)
    ]
    identity = (new_uid("seg"), 9, new_uid("seg", 1), 1, "maker", "model", "1", "1")
    hd.seg.Segmentation(datasets, LABELS.T, kind, described, *identity).save_as(tmp_path / "scan/seg.dcm")
    prepared = prepare(tmp_path / "scan", tmp_path / "scan/seg.dcm")
    assert_array_equal(
        prepared.problem.seeds[:, :, ::-1], LABELS
    )  # This scan's slices fall along their normal.
    assert prepared.styles[2].name == "part 2"
    assert_allclose(prepared.styles[2].colour, (200, 30, 60), atol=1)
    assert prepared.warnings == ()
    assert_array_equal(prepare(SCAN, load(tmp_path / "scan/seg.dcm")).problem.seeds, LABELS)


def rectangle(low, high, level):
    corners = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    return apply_affine(OBLIQUE, [(x - 0.5, y - 0.5, level) for x, y in corners])


def test_rtstruct_contours_are_filled_with_their_holes(tmp_path):
    ring = [rectangle((4, 5), (9, 9), 2), rectangle((4, 5), (9, 9), 3), rectangle((6, 6), (8, 8), 3)]
    path = structure_set(
        tmp_path / "rs", {"GTV é": ring, "Cord": [rectangle((12, 10), (15, 18), 8)], "Empty": []}
    )
    expected = LABELS.copy()
    expected[6:8, 6:8, 3] = 0
    prepared = prepare(SCAN, path)
    assert_array_equal(prepared.problem.seeds, expected)
    assert prepared.styles == {1: ClassStyle("GTV é", (255, 10, 0)), 2: ClassStyle("Cord", (255, 20, 0))}
    assert_array_equal(prepare(SCAN, mask=f"{path}::Cord").problem.mask, LABELS == 2)
    with pytest.raises(InputError, match="as the seeds"):
        load(path)


def test_contours_on_every_third_slice_of_their_own_series_stay_there(tmp_path):
    save(slices(SCAN.data, OBLIQUE), tmp_path / "scan")
    contours = [rectangle((4, 5), (9, 9), level) for level in (2, 5, 8)]
    path = structure_set(tmp_path / "rs", {"GTV": contours}, new_uid("series", 1))
    assert prepare(tmp_path / "scan", path).problem.seeds.sum() == 3 * 20


@pytest.mark.parametrize(
    "affine", [np.diag([1, 1, 1, 1.0]), np.diag([0.7, 0.9, 1.3, 1]), OBLIQUE / [1, 1, 3, 1]]
)
def test_contours_from_another_series_land_on_this_grid(tmp_path, affine):
    scan = Image(noise((44, 44, 44)), affine)
    centre, turn = apply_affine(affine, (22, 22, 22)), np.linspace(0, 2 * np.pi, 90, endpoint=False)
    circle = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    contours = [centre + np.sqrt(144 - z**2) * circle + (0, 0, z) for z in np.arange(-10.5, 11, 3)]
    inside = prepare(scan, mask=structure_set(tmp_path / "rs", {"Ball": contours})).problem.mask
    assert inside.sum() * scan.voxel_size == pytest.approx(4 / 3 * np.pi * 12**3, rel=0.04)
    assert_allclose(world(scan)[inside].mean(axis=0), centre, atol=0.55)


def test_contours_from_another_frame_of_reference_are_doubted(tmp_path):
    save(slices(SCAN.data, OBLIQUE, FrameOfReferenceUID=new_uid("elsewhere")), tmp_path / "scan")
    path = structure_set(tmp_path / "rs", {"GTV": [rectangle((4, 5), (9, 9), 2)]})
    assert "another frame of reference" in prepare(tmp_path / "scan", path).warnings[0]


@pytest.mark.skipif(not REAL.exists(), reason="The real files are not here.")
def test_a_real_structure_set_matches_its_published_mask():
    series = REAL / "sarcoma-pet/image"
    drawn = prepare(series, REAL / "sarcoma-pet/mask/RS.dcm").problem.seeds
    published = prepare(series, mask=REAL.parent / "cases/sarcoma-pet/sts001/truth.nii.gz").problem.mask
    assert_array_equal(drawn > 0, published)
