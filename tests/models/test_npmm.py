"""The default method against known truth."""

import numpy as np
import pytest
from scipy import ndimage

import isofront
from isofront import phantoms
from isofront.backend.threads import limit_threads
from isofront.measure.overlap import dice

BALL = phantoms.ball()
DISC = phantoms.ball((1.0, 1.0), (120, 120), radius=22)


def score(result, phantom, found=1, true=1):
    return dice(result.labels == found, phantom.labels == true)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.5, 4), (0.5, 4, 0.5), (4, 0.5, 0.5), (1, 1)], ids=str)
@pytest.mark.parametrize("marks", ["strokes", "object alone", "count"])
def test_the_balls_volume_is_within_3_percent(spacing, marks):
    ball = phantoms.ball(spacing)
    given = {
        "strokes": {"seeds": ball.seeds},
        "object alone": {"seeds": ball.seeds == 1},
        "count": {"classes": 2},
    }
    result, number = isofront.segment(ball.image, **given[marks]), 2 if marks == "count" else 1
    assert result.fractions[number].sum() == pytest.approx(ball.fractions[1].sum(), rel=0.03)
    assert score(result, ball, number) > 0.97
    assert result.converged
    assert not result.warnings
    assert result.bias is None


@pytest.mark.parametrize("noise", [0, 30])
def test_noise_or_its_absence_leaves_the_volume_right(noise):
    ball = phantoms.ball(noise=noise)
    assert isofront.segment(ball.image, ball.seeds).volumes[1] == pytest.approx(4.189, rel=0.03)


def with_spikes(values):
    spiked = values.copy()
    spiked.ravel()[::20_001] *= 100
    return spiked


@pytest.mark.parametrize(
    "change", [lambda v: v * 1e-8, lambda v: v * 1e4, lambda v: v - 1000, np.negative, with_spikes]
)
def test_the_intensity_scale_does_not_matter(change):
    plain, changed = (
        isofront.segment(each, BALL.seeds) for each in (BALL.image.data, change(BALL.image.data))
    )
    assert dice(plain.labels == 1, changed.labels == 1) > 0.99


@pytest.mark.parametrize(
    "start",
    [
        ndimage.binary_dilation(BALL.labels == 1, iterations=8),
        ndimage.binary_erosion(BALL.labels == 1, iterations=6),
        np.roll(BALL.labels == 1, 6, axis=0),
        BALL.labels,
    ],
    ids=["loose", "small", "shifted", "whole"],
)
def test_a_start_is_free_to_move(start):
    assert score(isofront.segment(BALL.image, start=start), BALL) > 0.96


def test_one_voxel_is_enough():
    seeds = np.zeros(BALL.labels.shape, np.uint16)
    seeds[24, 24, 24] = 300
    result = isofront.segment(BALL.image, seeds)
    assert result.classes == (0, 300)
    assert score(result, BALL, 300) > 0.97


def test_the_solve_follows_the_object_not_the_field():
    ball = phantoms.ball(shape=(200, 200, 120))
    for seeds in (ball.seeds, ball.seeds == 1):
        result = isofront.segment(ball.image, seeds)
        assert result.segmentation.fractions[0].size < 0.05 * ball.labels.size
        assert result.volumes[1] == pytest.approx(4.189, rel=0.03)


def test_a_long_object_is_followed_beyond_its_strokes():
    z, y, x = np.ogrid[:150, :40, :40]
    rod = (np.hypot(y - 20, x - 20) < 6) & (np.abs(z - 75) < 60)
    seeds = np.zeros(rod.shape, np.uint8)
    seeds[75, 19:22, 19:22] = 1
    seeds[75][np.abs(np.hypot(y - 20, x - 20)[0] - 12) < 0.6] = 2
    values = 100 + 100 * rod + np.random.default_rng(0).normal(0, 10, rod.shape)
    assert dice(isofront.segment(values, seeds).labels == 1, rod) > 0.97


def test_fronts_hold_the_pure_voxels_and_leave_the_mixed_ones():
    result, true = isofront.segment(BALL.image, BALL.seeds), BALL.fractions[1]
    assert dice(result.level_sets[1] < 0, true > 0.9) > 0.97
    assert dice(result.partial, (true > 0.1) & (true < 0.9)) > 0.8
    assert result.uncertainty[np.abs(true - 0.5) < 0.1].mean() > 5 * result.uncertainty[true == 1].mean()


def test_equal_means_with_different_spreads_are_told_apart():
    phantom = phantoms.equal_means()
    assert score(isofront.segment(phantom.image, phantom.seeds), phantom) > 0.95


def two_discs():
    y, x = np.indices((80, 140))
    marked, twin = np.hypot(y - 40, x - 45) < 15, np.hypot(y - 40, x - 82) < 15
    seeds = np.zeros(marked.shape, np.uint8)
    seeds[40, 40:50], seeds[[5, 75], 10:130] = 1, 2
    return 100 + 100 * (marked | twin) + np.random.default_rng(0).normal(0, 10, y.shape), seeds, marked, twin


def test_the_result_stays_attached_to_the_strokes():
    values, seeds, marked, _ = two_discs()
    assert dice(isofront.segment(values, seeds).labels == 1, marked) > 0.98


def test_a_correction_adds_and_erases_near_its_stroke_alone():
    values, seeds, marked, twin = two_discs()
    values, seeds, marked, twin = (
        np.pad(each, [(0, 0), (0, 300)], "reflect") for each in (values, seeds, marked, twin)
    )
    seeds[[5, 75]] = 2
    first = isofront.segment(values, seeds)
    more = seeds.copy()
    more[40, 80:84] = 1
    added = isofront.segment(values, more, previous=first)
    assert dice(added.labels[:, :120] == 1, (marked | twin)[:, :120]) > 0.98
    assert np.array_equal(added.fractions[1][:, 120:], first.fractions[1][:, 120:])
    erased = isofront.segment(values, seeds, previous=added)
    assert dice(erased.labels == 1, first.labels == 1) > 0.995
    assert erased.volumes[1] == pytest.approx(first.volumes[1], rel=0.005)


def test_a_stroke_that_contradicts_the_image_holds():
    seeds = DISC.seeds.copy()
    seeds[60, 72:78] = 2
    result = isofront.segment(DISC.image, seeds)
    assert np.array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert score(result, DISC) > 0.85


def test_nothing_beyond_the_mask_matters():
    mask = np.zeros(DISC.labels.shape, bool)
    mask[10:110, 10:70] = True
    results = [
        isofront.segment(np.where(mask, DISC.image.data, fill), DISC.seeds, mask=mask)
        for fill in (np.nan, 200)
    ]
    assert np.array_equal(results[0].fractions[1], results[1].fractions[1])
    assert not results[0].labels[~mask].any()


@pytest.mark.parametrize("marks", ["strokes", "count"])
def test_every_thread_count_gives_the_same_arrays(marks):
    brain, results, earlier = phantoms.brain(2.0, shading=0.3), [], limit_threads(1)
    given = {"seeds": brain.seeds} if marks == "strokes" else {"classes": 3}
    for count in (1, 3):
        limit_threads(count)
        results.append(isofront.segment(brain.image, mask=brain.mask, **given).segmentation)
    limit_threads(earlier)
    assert np.array_equal(results[0].fractions, results[1].fractions)
    assert np.array_equal(results[0].fronts, results[1].fronts)


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_a_leak_to_the_border_is_named():
    values = DISC.image.data.copy()
    values[45:75, 60:] = np.random.default_rng(1).normal(200, 10, (30, 60))
    seeds = DISC.seeds.copy()
    seeds[35:85, 75:] = 0
    assert warned(isofront.segment(values, seeds), "leaked")


def test_classes_that_are_alike_are_named():
    noise = np.random.default_rng(0).normal(100, 10, DISC.labels.shape)
    assert warned(isofront.segment(noise, DISC.seeds), "cannot be told apart")
    assert warned(isofront.segment(DISC.image, classes=4), "no clear tissue")


@pytest.mark.parametrize(("order", "flips"), [((0, 1, 2), (0, 1, 2)), ((2, 0, 1), (1,)), ((1, 0, 2), ())])
def test_flipping_and_transposing_hardly_change_the_labels(order, flips):
    phantom, steps = phantoms.pelvis(), []
    seeds = phantom.seeds.copy()
    seeds[3, 5, 1] = seeds.max()

    def stored(array):
        return np.ascontiguousarray(np.flip(array.transpose(order), flips))

    plain = isofront.segment(phantom.image.data, seeds, spacing=phantom.image.spacing)
    spacing = [phantom.image.spacing[axis] for axis in order]
    turned = isofront.segment(
        stored(phantom.image.data),
        stored(seeds),
        spacing=spacing,
        progress=lambda s: steps.append((s.box, s.labels())),
    )
    assert dice(turned.labels == 2, stored(plain.labels == 2)) > 0.99
    assert np.array_equal(steps[-1][1], turned.labels[steps[-1][0]])


@pytest.mark.parametrize(("rim", "tolerance"), [(3, 0.1), (6, 0.06), (14, 0.03)])
def test_tissue_between_an_object_and_air_is_no_mix_of_the_two(rim, tolerance):
    tissue = np.s_[14 - rim : 34 + rim]
    values = np.pad(BALL.image.data[tissue, tissue, tissue], 30)
    dab = np.zeros(values.shape, np.uint8)
    dab[(40 + rim,) * 3] = 1
    assert isofront.segment(values, dab, spacing=1).volumes[1] == pytest.approx(4.189, rel=tolerance)


def test_a_piece_of_the_mask_needs_no_stroke_of_the_ground():
    values, seeds, marked, _ = two_discs()
    mask = np.ones(marked.shape, bool)
    mask[10:14] = False
    seeds[75] = 0
    assert dice(isofront.segment(values, seeds, mask=mask).labels == 1, marked) > 0.98


def test_like_pieces_of_a_mask_keep_their_own_classes():
    values, _, left, right = two_discs()
    seeds = np.zeros(left.shape, np.uint8)
    seeds[40, 42:48], seeds[40, 75:90] = 1, 2
    assert np.mean(isofront.segment(values, seeds, mask=left | right).labels == left + 2 * right) > 0.995


def test_a_dab_at_the_edge_of_a_missed_object_adds_all_of_it():
    y, x = np.indices((200, 200))
    discs = [np.hypot(y - row, x - column) < 20 for row, column in ((40, 40), (120, 120), (40, 120))]
    values = 100 + 100 * sum(discs) + np.random.default_rng(0).normal(0, 10, y.shape)
    seeds = np.zeros(y.shape, np.uint8)
    seeds[40, 36:44] = seeds[120, 116:124] = 1
    seeds[[10, 66, 94, 146], 10:150] = seeds[10:150, [10, 66, 146]] = 2
    first = isofront.segment(values, seeds)
    seeds[40, 104:106] = 1
    assert dice(isofront.segment(values, seeds, previous=first).labels == 1, sum(discs) > 0) > 0.99


def far_discs(radius):
    y, x = np.indices((120, 300))
    left, right = (np.hypot(y - 60, x - column) < radius for column in (60, 240))
    return 100 + 100 * (left | right) + np.random.default_rng(0).normal(0, 10, y.shape), left, right


def test_a_correction_may_move_the_surroundings_beyond_the_solved_box():
    values, left, right = far_discs(10)
    seeds = np.zeros(values.shape, np.uint8)
    seeds[60, 50:70] = seeds[60, 232:240] = 1
    first = isofront.segment(values, seeds)
    seeds[60, 248] = 1
    assert dice(isofront.segment(values, seeds, previous=first).labels == 1, left | right) > 0.98


def test_erasing_the_only_strokes_in_a_piece_of_the_mask_erases_its_object():
    values, left, right = far_discs(5)
    mask = ndimage.binary_dilation(left, iterations=12) | right
    seeds = np.zeros(values.shape, np.uint8)
    seeds[60, 57:64] = seeds[60, 240] = 1
    seeds[[50, 70], 56:65] = 2
    seeds[56:65, [50, 70]] = 2
    first = isofront.segment(values, seeds, mask=mask)
    seeds[60, 240] = 0
    assert dice(isofront.segment(values, seeds, mask=mask, previous=first).labels == 1, left) > 0.98


def test_a_stroke_along_the_masks_edge_is_not_taken_for_texture():
    y, x = np.indices((80, 80))
    disc, ring = np.hypot(y - 40, x - 40) < 14, np.maximum(np.abs(y - 40), np.abs(x - 40))
    values = 100 - 60 * disc + np.random.default_rng(0).normal(0, 10, y.shape)
    seeds = 2 * (ring == 30) + (disc & (y == 40) & (ring < 10))
    result = isofront.segment(values, seeds, mask=(ring <= 30) | (ring == 35))
    assert np.array_equal(result.labels == 1, disc)


def test_a_textured_object_is_found_from_its_own_stroke_alone():
    phantom = phantoms.textured()
    stroke = phantom.seeds == 2
    assert dice(isofront.segment(phantom.image, stroke).labels == 1, phantom.labels == 2) > 0.95
