"""How objects are listed, and final edits, are kept through corrections, saving and reruns."""

import numpy as np
import pytest
from output_cases import assert_same_result, ball_result, oblique_ball
from threshold_model import Threshold

import isofront
from isofront.edits import Margin


def touching_discs():
    rows, columns = np.indices((40, 70))
    discs = [(20, 20, 11), (20, 40, 11), (5, 62, 2)]
    return 100.0 * np.any([np.hypot(rows - y, columns - x) < r for y, x, r in discs], axis=0)


@pytest.mark.parametrize(
    ("options", "count"), [({}, 2), ({"split": True}, 3), ({"split": True, "min_volume": 50}, 2)]
)
def test_object_options_are_saved_and_inherited(tmp_path, options, count):
    result = isofront.segment(touching_discs(), classes=2, method=Threshold(), **options)
    sizes = np.bincount(result.object_labels.ravel())[1:]
    assert sizes.tolist() == [row["voxels"] for row in result.objects]
    assert len(sizes) == count
    folder = result.save(tmp_path)
    assert np.array_equal(isofront.load(next(folder.glob("object-labels.*"))).data, result.object_labels)
    again = isofront.segment(result.image, previous=isofront.load_result(folder))
    assert again.objects == isofront.rerun(folder).objects == result.objects


@pytest.mark.parametrize("options", [{"split": "yes"}, {"min_volume": -1}, {"min_volume": np.nan}])
def test_bad_object_options(options):
    with pytest.raises(isofront.InputError, match="must be"):
        ball_result(**options)


def test_edits_are_saved_repeated_and_applied_after_a_correction(tmp_path):
    plain, margin = ball_result(method=Threshold(margin=14)), Margin(1, 4.0)
    edited = plain.edited(margin)
    assert edited.volumes[1] > 2 * plain.volumes[1]
    for again in (isofront.load_result(edited.save(tmp_path)), isofront.rerun(tmp_path)):
        assert_same_result(again, edited)
        assert (again.edits, again.warnings) == ((margin,), edited.warnings)
    image, seeds = oblique_ball()
    corrected = [
        isofront.segment(image, [seeds, isofront.Point(2, (1, 1, 1))], previous=r) for r in (plain, edited)
    ]
    assert_same_result(corrected[0].edited(margin), corrected[1])
