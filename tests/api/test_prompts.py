"""Boxes, diameters, outlines and corrections, as far as the `Problem` that a model is given."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.affines import apply_affine
from output_cases import AFFINE, BALL_ML, SHAPE, assert_same_result, oblique_ball, read_rows, write_ball
from threshold_model import Threshold

import isofront
from isofront import Box, Diameter, InputError, Outlines, Point
from isofront.cli import main
from isofront.inputs.prepare import prepare
from isofront.phantoms import ball
from isofront.problem import OutlinedSlice, Span

IMAGE, STROKES = oblique_ball(5.0)
INSIDE = oblique_ball()[0].data > 150
CLICK, BOX = Point(1, (24, 15, 7)), Box(1, (10, 4, 2), (38, 26, 11))
DIAMETER = Diameter(1, (11.5, 15, 7), (36.5, 15, 7))
CALLS = []


@dataclass(frozen=True)
class Spy(Threshold):
    name = "spy"

    def run(self, problem):
        CALLS.append(("run", problem, None))
        return Threshold().run(problem)

    def correct(self, problem, previous, earlier):
        CALLS.append(("correct", problem, earlier))
        return Threshold().run(problem)


def only_on(region, **slices):
    kept = np.zeros(region.shape, np.uint8)
    for name, indices in slices.items():
        cut = (slice(None),) * "ijk".index(name) + (indices,)
        kept[cut] = region[cut]
    return kept


def stroke(number=2, at=(1, 1, 1)):
    seeds = np.zeros(SHAPE, np.uint8)
    seeds[at] = number
    return seeds


def test_spans_are_the_same_in_voxels_and_in_mm():
    ends = (38, 4.2, 11), (10.4, 26, 2)
    expected = Span("box", 3, ((10, 4, 2), (38, 26, 11))), Span("diameter", 1, ends)
    for given_ends, unit in ((ends, "voxel"), (apply_affine(AFFINE, ends), "mm")):
        problem = prepare(IMAGE, [Box(3, *given_ends, unit), Diameter(1, *given_ends, unit=unit)]).problem
        assert (problem.spans, problem.seeds, problem.class_numbers) == (expected, None, (1, 3))


@pytest.mark.parametrize("prompt", [BOX, DIAMETER, Box(2, (-1.5, 2), (3, 4e-3), "mm"), CLICK])
def test_a_prompt_is_read_as_it_is_written(prompt):
    assert type(prompt).parse(str(prompt)) == prompt


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Box(1, (5, 5, 5), (50, 9, 9)), "outside the image"),
        (lambda: Diameter(1, (5, 5, 5), (1e300, 9, 9), "mm"), "outside the image"),
        (lambda: Box(1, (5, 5, 5), (5.2, 5, 9)), "no size"),
        (lambda: Diameter(1, (5, 5, 5), (5.2, 5, 5)), "no size"),
        (lambda: Box(1, (5, 5), (9, 9)), "two coordinates"),
        (lambda: Box(1, (5, 5), (9, 9, 9)), "mixes 2D and 3D"),
        (lambda: Box(0, (5, 5, 5), (9, 9, 9)), "whole number from 1"),
        (lambda: Diameter(1, (5, 5, np.nan), (9, 9, 9)), "two or three numbers"),
        (lambda: Box(1, (5, 5, 5), (9, 9, 9), "cm"), '"voxel" or "mm"'),
        (lambda: Box.parse("1:5,5,5"), "not a box"),
        (lambda: Outlines(np.zeros(SHAPE)), "empty"),
        (lambda: Outlines(np.pad(np.ones((8, 8, 8)), ((0, 36), (0, 26), (0, 6)))), "which slices"),
        (lambda: Outlines(INSIDE, axis=3), "axis"),
    ],
)
def test_bad_prompts_name_their_cause(make, words):
    with pytest.raises(InputError, match=words):
        prepare(IMAGE, [make()])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"background": 3}, "class 3, which has no seeds"),
        ({"background": 1}, "Seed an object too"),
        ({"background": "fat"}, "class number"),
        ({"mask": stroke() > 0, "image": IMAGE.data}, "constant"),
        ({"mask": np.indices(SHAPE)[0] < 5}, "box of class 1 lies outside the mask"),
        ({"start": BOX}, "cannot be a start"),
    ],
)
def test_prompts_that_do_not_fit_the_options(options, words):
    with pytest.raises(InputError, match=words):
        prepare(**{"image": IMAGE, "seeds": BOX, **options})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sets(st.sampled_from(range(8, 24, 2)), max_size=3), min_size=3, max_size=3).filter(any))
def test_outlined_slices_are_found_along_any_axes(chosen):
    phantom = ball((1, 1, 1), (31, 31, 31), noise=0)
    labels = only_on(
        phantom.labels == 1, **{name: sorted(each) for name, each in zip("ijk", chosen, strict=True)}
    )
    problem = prepare(phantom.image, Outlines(labels)).problem
    assert problem.outlined == tuple(OutlinedSlice(a, k, (1,)) for a in range(3) for k in sorted(chosen[a]))
    assert np.array_equal(problem.seeds, labels)


@pytest.mark.parametrize(
    "slices",
    [{"k": [6, 7]}, {"i": [20, 21, 22]}, {"j": [9, 10, 15]}, {"i": [15, 16, 28, 29]}, {"k": range(4, 11)}],
)
def test_outlined_slices_may_touch(slices):
    ((name, indices),) = slices.items()
    outlined = prepare(IMAGE, Outlines(only_on(INSIDE, **{name: list(indices)}))).problem.outlined
    assert [(each.axis, each.index) for each in outlined] == [("ijk".index(name), k) for k in indices]


def test_later_items_win():
    outlines, beyond = Outlines(only_on(INSIDE, k=[7])), stroke(1, (1, 1, 7))
    other = stroke(2, (24, 15, 7))
    assert prepare(IMAGE, [CLICK, other]).problem.seeds[24, 15, 7] == 2
    assert prepare(IMAGE, [other, CLICK]).problem.seeds[24, 15, 7] == 1
    assert prepare(IMAGE, [beyond, outlines]).problem.seeds[1, 1, 7] == 0
    assert prepare(IMAGE, [outlines, beyond]).problem.seeds[1, 1, 7] == 1


def test_slicer_lines_and_rois(tmp_path):
    to_lps = np.diag([-1.0, -1, 1, 1]) @ AFFINE
    line = [
        {"label": f"Node-{k}", "position": apply_affine(to_lps, at).tolist()}
        for k, at in enumerate(DIAMETER._positions)
    ]
    roi = {
        "name": "Liver",
        "orientation": (to_lps[:3, :3] / IMAGE.spacing).ravel().tolist(),
        "size": np.multiply((29, 23, 9), IMAGE.spacing).tolist(),
        "controlPoints": [{"position": apply_affine(to_lps, (24, 15, 12)).tolist()}],
    }
    markups = [{"type": "Line", "controlPoints": line}, {"type": "ROI", **roi}]
    (path := tmp_path / "m.mrk.json").write_text(json.dumps({"markups": markups}))
    prepared = prepare(IMAGE, path)
    assert prepared.problem.spans == (DIAMETER.span(IMAGE), Span("box", 2, ((10, 4, 8), (38, 26, 13))))
    assert [style.name for style in prepared.styles.values()] == ["Node", "Liver"]


def test_markups_ignore_case_and_name_the_points_that_were_not_placed(tmp_path):
    states = {"Tumour-1": "defined", "tumour-2": None, "TUMOUR-3": "locked", "fat-1": "undefined"}
    points = [
        {"label": label, "position": apply_affine(AFFINE, (5 * k, 9, 9)).tolist(), "positionStatus": state}
        for k, (label, state) in enumerate(states.items())
    ]
    document = {"markups": [{"coordinateSystem": "RAS", "controlPoints": points}]}
    (path := tmp_path / "m.mrk.json").write_text(json.dumps(document))
    prepared = prepare(IMAGE, path)
    assert prepared.problem.seeds[0:20:5, 9, 9].tolist() == [1, 1, 1, 0]
    assert "'fat-1'" in prepared.warnings[0]


@pytest.mark.parametrize("prompt", [BOX, DIAMETER, Outlines(only_on(INSIDE, k=[5, 7, 9]))])
def test_a_classical_method_takes_each_prompt(prompt):
    result = isofront.segment(IMAGE, [prompt], method="chan-vese")
    assert (result.classes, result.foreground, result.segmentation.outside) == ((0, 1), (1,), 0)
    assert result.volumes[1] == pytest.approx(BALL_ML, rel=0.1)


def test_strokes_correct_a_classical_count():
    counted = isofront.segment(IMAGE, classes=2, method="chan-vese")
    result = isofront.segment(IMAGE, stroke(1, (24, 15, 7)), previous=counted)
    assert (counted.labels[24, 15, 7], result.labels[24, 15, 7]) == (2, 1)
    assert result.volumes == pytest.approx(counted.volumes, rel=0.03)


def test_a_new_class_is_a_correction_and_is_replayed(tmp_path):
    first = isofront.segment(IMAGE, [BOX], method=Spy())
    second = isofront.segment(IMAGE, [BOX, stroke()], background=2, previous=first)
    kind, problem, earlier = CALLS[-1]
    assert (kind, problem.class_numbers, problem.background) == ("correct", (1, 2), 2)
    assert earlier is first.problem
    third = isofront.segment(IMAGE, [second.prompts, Outlines(only_on(INSIDE, k=[7]))], previous=second)
    CALLS.clear()
    assert_same_result(isofront.rerun(third.save(tmp_path)), third)
    assert [(kind, each.spans, len(each.outlined), each.background) for kind, each, _ in CALLS] == [
        ("run", problem.spans, 0, None),
        ("correct", problem.spans, 0, 2),
        ("correct", problem.spans, 1, 2),
    ]


@pytest.mark.parametrize("options", [{}, {"classes": 2}])
def test_strokes_correct_a_count(options):
    counted = isofront.segment(IMAGE, classes=2, method=Spy())
    isofront.segment(IMAGE, STROKES, previous=counted, **options)
    kind, problem, earlier = CALLS[-1]
    assert (kind, problem.classes, earlier.seeds) == ("correct", 2, None)
    assert np.array_equal(problem.seeds, STROKES)


def test_a_count_beside_seeds_is_kept_unless_they_make_all_the_classes():
    assert [prepare(IMAGE, STROKES, classes=count).problem.classes for count in (2, 3)] == [None, 3]


@pytest.mark.parametrize("form", ["path", "array", "own"])
def test_a_saved_result_is_corrected_with_its_own_options(tmp_path, form):
    path, seeds = write_ball(tmp_path)
    mask = np.indices(SHAPE)[0] > 0
    first = isofront.segment(path, seeds, mask=mask, names={1: "Ball"}, method=Spy(margin=9))
    saved = isofront.load_result(first.save(tmp_path / "out"))
    image = {"path": path, "array": isofront.load(path).data, "own": saved.image}[form]
    result = isofront.segment(image, [seeds, stroke()], previous=saved)
    assert (CALLS[-1][0], result.model, result.styles[1].name) == ("correct", first.model, "Ball")
    assert np.array_equal(result.mask, mask)
    assert result.volume_unit == "mL"


def test_a_result_of_format_version_1_is_corrected(tmp_path):
    saved = isofront.load_result(shutil.copytree(Path(__file__).with_name("saved_v1"), tmp_path / "old"))
    at = tuple(np.argwhere((saved.labels == 1) & (saved.seeds == 0))[0].tolist())
    result = isofront.segment(saved.image, [saved.prompts, Point(2, at)], previous=saved)
    assert len(isofront.load_result(result.save(tmp_path / "new")).history) == len(saved.history) + 1


def test_another_image_inherits_nothing():
    first = isofront.segment(IMAGE, STROKES, mask=np.indices(SHAPE)[0] > 0, method=Spy())
    result = isofront.segment(replace(IMAGE, data=IMAGE.data + 1), STROKES, previous=first)
    assert (result.mask, result.model.name, len(result.history)) == (None, "npmm", 1)


def test_the_command_line_adds_to_a_previous_result(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_ball(tmp_path, noise=5.0)
    isofront.save_image(replace(IMAGE, data=only_on(INSIDE, k=[7])), "outlines.nii")
    method = ["--method", "chan-vese", "--smoothness", "0.5", "--export", "stl"]
    assert main(["segment", "image.nii.gz", "--box", str(BOX), "-o", "a", *method]) == 0
    more = [
        "--diameter",
        str(DIAMETER),
        "--outlines",
        "outlines.nii",
        "--point",
        "2:2,2,2",
        "--background",
        "2",
    ]
    assert main(["segment", "--previous", "a", *more, "-o", "a", "--overwrite"]) == 0
    result = isofront.load_result("a")
    assert [len(each.spans) for each in result.history] == [1, 2]
    assert (result.model.smoothness, result.foreground, len(result.problem.outlined)) == (0.5, (1,), 1)
    assert Path("a/surface-1.stl").exists()
    assert main(["rerun", "a"]) == 0
    assert main(["segment", "seeds.nii.gz", "--previous", "a", "-o", "b"]) == 2
    assert "another image" in capsys.readouterr().err


def test_a_batch_table_gives_each_kind_of_prompt(tmp_path):
    from distributed import Client
    from output_cases import LOOPBACK

    image, seeds = write_ball(tmp_path, noise=5.0)
    isofront.save_image(replace(IMAGE, data=only_on(INSIDE, k=[5, 9])), tmp_path / "outlines.nii")
    isofront.segment(image, BOX, method=Threshold()).save(tmp_path / "old")
    (table := tmp_path / "study.csv").write_text(
        "name;image;Box;diameter;outlines;points;strokes;background;previous\n"
        f"a;{image.name};{BOX} 1:10, 4, 2:38, 26, 12\n"
        f"b;{image.name};;{DIAMETER}\n"
        f"c;{image.name};;;outlines.nii\n"
        f"d;{image.name};;;;{CLICK};{seeds.name};2.0\n"
        f"e;{image.name};;;;{CLICK};;;old\n"
    )
    with Client(processes=False, n_workers=1, threads_per_worker=1, **LOOPBACK) as client:
        study = isofront.batch(table, tmp_path / "out", client=client, method=Threshold())
    assert not study.failures
    found = [isofront.load_result(tmp_path / "out" / name) for name in "abcde"]
    assert [len(each.problem.spans) for each in found] == [2, 1, 0, 0, 1]
    assert (len(found[2].problem.outlined), found[3].problem.background, len(found[4].history)) == (2, 2, 2)
    volumes = [
        row["volume_ml_by_labels"]
        for row in read_rows(tmp_path / "out" / "volumes.csv")
        if row["label"] == "1"
    ]
    assert list(map(float, volumes)) == pytest.approx([BALL_ML] * 5, rel=0.1)


def test_another_count_starts_afresh_without_the_tissues_names():
    counted = isofront.segment(IMAGE, classes=3, contrast="T1", method="chan-vese")
    assert isofront.segment(IMAGE, stroke(), previous=counted).styles == counted.styles
    result = isofront.segment(IMAGE, stroke(), classes=4, previous=counted)
    assert (result.styles[1].name, len(result.history)) == ("Class 1", 1)
