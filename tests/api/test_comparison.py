import math

import numpy as np
import pytest
from grids_for_tests import ORIENTATIONS, reoriented
from scipy import ndimage
from threshold_model import Threshold

import isofront
from isofront import Image, InputError
from isofront.io import nrrd

GRID = np.diag([1.0, 2.0, 3.0, 1.0])


def block(start=2, number=1):
    labels = np.zeros((20, 9, 8), np.uint16)
    labels[start : start + 10, 2:7, 2:6] = number
    return labels


def test_a_shifted_block():
    score = isofront.compare(Image(block(5), GRID), Image(block(), GRID))[1]
    assert (score.dice, score.hausdorff, score.volume, score.volume_error) == pytest.approx((0.7, 3, 1.2, 0))


def test_distances_match_distance_transforms():
    first, second = (
        ndimage.gaussian_filter(np.random.default_rng(k).normal(size=(20, 9, 8)), 2) > 0 for k in (0, 1)
    )
    ours, theirs = (each & ~ndimage.binary_erosion(each) for each in (first, second))
    distances = np.concatenate(
        [
            ndimage.distance_transform_edt(~to, (1, 2, 3))[start]
            for start, to in ((ours, theirs), (theirs, ours))
        ]
    )
    score = isofront.compare(Image(first, GRID), Image(second, GRID))[1]
    expected = distances.mean(), np.percentile(distances, 95), distances.max()
    assert (score.mean_distance, score.hausdorff95, score.hausdorff) == pytest.approx(expected)


def test_the_truth_may_be_stored_another_way_round():
    labels = Image(block(), GRID)
    assert isofront.compare(labels, reoriented(labels, ORIENTATIONS[29]))[1].dice == 1


def test_a_class_that_one_side_lacks_scores_zero():
    scores = isofront.compare(block(), block(number=300))
    assert [(number, score.dice) for number, score in scores.items()] == [(1, 0), (300, 0)]
    assert math.isnan(scores[1].volume_error)
    assert (scores[300].volume_error, math.isnan(scores[300].hausdorff)) == (-1, True)
    assert isofront.compare(0 * block(), block())[1].dice == 0


@pytest.mark.parametrize(
    ("labels", "truth", "words"),
    [
        (block()[:8], block(), "outside the field"),
        (0 * block(), 0 * block(), "empty"),
        (np.arange(1440).reshape(20, 9, 8), block(), "not a label image"),
    ],
)
def test_what_cannot_be_compared(labels, truth, words):
    with pytest.raises(InputError, match=words):
        isofront.compare(Image(labels, GRID), Image(truth, GRID))


@pytest.mark.parametrize("depth", [8, 1])
def test_segments_that_overlap_are_each_scored_whole(tmp_path, depth):
    organ = block()[..., 3:4].repeat(depth, axis=2)
    tumour = organ * (np.arange(20) < 4)[:, None, None]
    layers = Image(np.stack([organ, tumour, tumour], axis=-1), GRID, has_channels=True)
    fields = {f"Segment{n}_{key}": str(n) for n in range(3) for key in ("Name", "Layer")}
    nrrd.write(layers, path := tmp_path / "truth.seg.nrrd", fields)
    scores = isofront.compare(Image(organ, GRID), path)
    assert [(number, each.dice) for number, each in scores.items()] == [(1, 1), (2, 0), (3, 0)]
    assert scores[2].true_volume == scores[3].true_volume == pytest.approx(scores[1].volume / 5)
    assert isofront.compare(path, Image(organ, GRID))[1].dice == 1
    assert isofront.compare(Image(2 * tumour, GRID), path)[2].dice == 1


def test_a_background_is_scored_only_against_a_truth_that_has_it():
    seeds = np.where(block() > 0, 1, 2)
    result = isofront.segment(100.0 * block(), seeds, method=Threshold())
    assert {number: each.dice for number, each in isofront.compare(result, block()).items()} == {1: 1}
    assert list(isofront.compare(block(), result)) == [1]
    assert list(isofront.compare(result, seeds)) == [1, 2]
