"""Clicks, boxes, diameters, outlines and corrections under the default method, on images with known truth."""

import numpy as np
import pytest
from scipy import ndimage

import isofront
from isofront import Box, Diameter, Outlines, Point
from isofront.backend.threads import limit_threads
from isofront.measure.overlap import dice
from isofront.models.npmm.objects import energy
from isofront.models.npmm.objects.outline import find_outline
from isofront.models.npmm.parameters import Parameters
from isofront.prior.look import Target
from isofront.prior.search import SpatialPrior
from isofront.problem import Problem


def ball(shape, radius, centre=None):
    centre = np.subtract(shape, 1) / 2 if centre is None else centre
    return np.clip(radius + 0.5 - np.linalg.norm(np.indices(shape).T - centre, axis=-1).T, 0, 1)


def noisy(values, sd=10, correlation=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=values.shape), correlation)
    return values + sd * noise / noise.std()


def volume(result, label=1):
    return result.fractions[label].sum()


BALL = ball((44, 44, 44), 11)
IMAGE = noisy(50 + 120 * BALL)
STROKE = np.zeros(BALL.shape, np.uint8)
STROKE[22, 15:28, 22] = 1
OUTLINES = (BALL > 0.5) * np.isin(np.arange(44), (14, 22, 29))


@pytest.mark.parametrize(
    "prompt",
    [
        Point(1, (22, 22, 22)),
        Point(1, (14, 20, 24)),
        Point(1, (25, 28, 17)),
        STROKE,
        Box(1, (10, 9, 10), (33, 34, 33)),
        Diameter(1, (11, 21, 21), (32, 22, 21)),
        Outlines(OUTLINES.astype(np.uint8)),
    ],
    ids=["central click", "click", "another click", "stroke", "box", "diameter", "outlines"],
)
def test_every_prompt_gives_the_volume_inside_the_outline(prompt):
    result = isofront.segment(IMAGE, prompt)
    assert result.classes == (0, 1)
    assert volume(result) == pytest.approx(BALL.sum(), rel=0.03)
    assert volume(result) == pytest.approx(np.sum(result.labels == 1), rel=0.02)
    assert not result.warnings


def test_a_click_is_not_held_by_correlated_noise():
    inside = ball((72, 72, 72), 25)
    result = isofront.segment(noisy(100 * inside, 6, 1.5), Point(1, (30, 40, 36)))
    assert volume(result) == pytest.approx(inside.sum(), rel=0.03)


@pytest.mark.parametrize("labels", [(1, 1), (1, 2)])
def test_each_object_has_its_own_contrast_and_the_rest_is_background(labels):
    centres = (16, 16, 15), (50, 48, 15)
    faint, bright = (ball((64, 64, 30), 6, each) for each in centres)
    result = isofront.segment(noisy(80 * faint + 500 * bright, 7), list(map(Point, labels, centres)))
    found = sum(result.fractions[label] for label in set(labels))
    assert result.classes[0] == 0
    assert [found[:32].sum(), found[32:].sum()] == pytest.approx([faint.sum(), bright.sum()], rel=0.05)


def test_a_tumour_in_an_organ_leaves_no_gap_and_takes_no_background():
    organ, tumour, seeds = ball((56,) * 3, 17), ball((56,) * 3, 5), np.zeros((56,) * 3, np.uint8)
    seeds[24:32, 17, 28], seeds[26:30, 28, 28] = 1, 2
    result = isofront.segment(noisy(90 * organ + 110 * tumour), seeds)
    assert [volume(result), volume(result, 2)] == pytest.approx(
        [(organ - tumour).sum(), tumour.sum()], rel=0.05
    )
    assert result.labels[ball((56,) * 3, 14) == 1].all()


def test_the_padding_round_a_ct_is_no_tissue():
    body, scanned = ball((110, 110), 36), ball((110, 110), 54) > 0.5
    result = isofront.segment(np.where(scanned, noisy(1030 * body - 1000, 15), -2048), Point(1, (50, 60)))
    assert volume(result) == pytest.approx(body.sum(), rel=0.03)


def test_a_loop_is_the_background_unless_the_user_says_that_there_is_none():
    cavity, wall = ball((90, 90), 12), ball((90, 90), 24)
    seeds = (ball((90, 90), 2) == 1) + 2 * (np.abs(ball((90, 90), 18) - 0.5) < 0.5)
    image = noisy(200 * cavity + 80 * wall)
    assert isofront.segment(image, seeds).classes == (1, 2)
    assert dice(isofront.segment(image, seeds, background=0).labels == 2, wall - cavity > 0.5) > 0.97


def test_a_good_start_is_kept_where_the_image_shows_no_edge():
    half = (BALL > 0.5) & (np.indices(BALL.shape)[0] < 26)
    assert dice(isofront.segment(noisy(60 * BALL, 30, 1), start=half).labels == 1, half) > 0.85


def tree():
    y, x = np.indices((360, 360))
    trunk = np.clip(3.5 - np.abs(y - 180 - 25 * np.sin(x / 40)), 0, 1) * (np.abs(x - 180) < 165)
    branches = [
        np.clip(2 - np.abs(x - at - (y - 180) / 4), 0, 1) * (np.abs(y - 180) < 160) for at in (90, 250)
    ]
    return np.max([trunk, *branches], axis=0)


def test_thin_branches_are_followed_to_their_ends():
    result = isofront.segment(noisy(100 * tree(), 8), Point(1, (205, 63)))
    assert dice(result.labels == 1, tree() > 0.5) > 0.95


def without(monkeypatch, term):
    nothing = {
        "prior_term": lambda log_odds, *_: np.zeros_like(log_odds),
        "area_weight": lambda *_: 0.0,
    }.get(term, lambda appearance: np.zeros_like(appearance.shares))
    monkeypatch.setattr(energy, term, nothing)


def touching_twins():
    own = ball((100, 140), 22, (50, 48))
    return noisy(100 * np.maximum(own, ball((100, 140), 22, (50, 90)))), Box(1, (26, 24), (74, 80)), own


def large_disc_in_noise():
    disc = ball((420, 420), 170)
    return noisy(100 * disc, 40, 1), Point(1, (210, 210)), disc


def large_disc_on_a_ramp():
    y, x = np.indices((600, 600)) - 299.5
    disc = np.clip(230.5 + 3 * np.sin(60 * np.arctan2(y, x)) - np.hypot(y, x), 0, 1)
    return noisy(60 * disc + y / 4, 4), Box(1, (55, 55), (545, 545)), disc


@pytest.mark.parametrize(
    ("term", "scene"),
    [
        ("prior_term", touching_twins),
        ("mixture_term", lambda: (noisy(100 * tree(), 8), Point(1, (205, 63)), tree())),
        ("local_term", large_disc_on_a_ramp),
        ("area_weight", large_disc_in_noise),
    ],
)
def test_each_term_of_the_energy_earns_its_place(monkeypatch, term, scene):
    image, prompt, truth = scene()
    errors = [np.sum((isofront.segment(image, prompt).labels == 1) != (truth > 0.5))]
    without(monkeypatch, term)
    errors.append(np.sum((isofront.segment(image, prompt).labels == 1) != (truth > 0.5)))
    assert errors[1] > 1.15 * errors[0]


@pytest.mark.parametrize(("order", "flips"), [((0, 1, 2), (0, 2)), ((2, 0, 1), (1,))])
def test_a_click_does_not_depend_on_storage_or_threads(order, flips):
    image = noisy(30 * np.maximum(BALL, ball(BALL.shape, 8, (30, 28, 20))), 12, 1)
    click = np.zeros(BALL.shape, np.uint8)
    click[20, 21, 23] = 1
    plain, earlier = isofront.segment(image, click).labels, limit_threads(3)
    try:
        assert np.array_equal(isofront.segment(image, click).labels, plain)
    finally:
        limit_threads(earlier)
    turned = isofront.segment(*(np.flip(each.transpose(order), flips) for each in (image, click))).labels
    assert dice(turned == 1, np.flip(plain.transpose(order), flips) == 1) > 0.99


def test_a_background_stroke_removes_a_whole_leak_in_3d_and_nothing_else():
    own, other = ball((72, 44, 44), 12, (24, 22, 22)), ball((72, 44, 44), 11, (44, 22, 22))
    image, seeds = noisy(100 * np.maximum(own, other)), np.zeros(own.shape, np.uint8)
    seeds[20:28, 22, 22] = 1
    first = isofront.segment(image, seeds, start=np.maximum(own, other) > 0.5)
    seeds[40:51, 22, 22] = 2
    mended = isofront.segment(image, seeds, background=2, previous=first)
    assert dice(first.labels == 1, own > 0.5) < 0.8
    assert dice(mended.labels == 1, own > 0.5) > 0.93
    assert np.array_equal(mended.fractions[1][:20], first.fractions[1][:20])


def test_strokes_give_the_same_answer_at_once_or_one_by_one():
    lobes = [ball((70, 70, 40), 10, centre) for centre in ((24, 24, 20), (40, 28, 20), (42, 45, 20))]
    image = noisy(np.max([lobe * level for lobe, level in zip(lobes, (100, 160, 70), strict=True)], axis=0))
    seeds, result = np.zeros(image.shape, np.uint8), None
    for stroke in (np.s_[20:27, 24, 20], np.s_[38:45, 27, 20], np.s_[42, 42:50, 20]):
        seeds[stroke] = 1
        result = isofront.segment(image, seeds, previous=result)
    assert dice(result.labels == 1, np.max(lobes, axis=0) > 0.5) > 0.93
    assert dice(result.labels == 1, isofront.segment(image, seeds).labels == 1) > 0.93


def test_a_stroke_moves_one_object_of_a_counted_result_to_another_class():
    kept, moved = ball((80, 140), 14, (40, 35)), ball((80, 140), 14, (40, 100))
    image, seeds = noisy(100 * (kept + moved)), np.zeros(kept.shape, np.uint8)
    counted = isofront.segment(image, classes=2)
    seeds[40, 96:104] = 1
    mended = isofront.segment(image, seeds, previous=counted)
    assert dice(mended.labels == 2, kept > 0.5) > 0.98
    assert np.array_equal(mended.fractions[2][:, :70], counted.fractions[2][:, :70])


def test_an_object_that_is_lost_in_noise_gets_a_warning_by_its_name():
    result = isofront.segment(noisy(4 * BALL), Diameter(1, (11, 21, 21), (32, 22, 21)), names={1: "Lesion"})
    assert any(each.startswith("Lesion has an uncertain outline") for each in result.warnings)


def two_lesions():
    faint, bright = ball((64, 96), 10, (20, 20)), ball((64, 96), 10, (42, 56))
    return noisy(1 + 2 * faint + 9 * bright, 0.1), faint


def test_a_distant_hot_spot_makes_no_lesion_the_background():
    image, faint = two_lesions()
    image[58:62, 88:92] = 400
    result = isofront.segment(image, [Point(1, (20, 20)), Point(2, (42, 56))])
    assert volume(result) == pytest.approx(faint.sum(), rel=0.05)


def test_a_later_box_cuts_its_object_back():
    image, faint = two_lesions()
    first = isofront.segment(image, Point(1, (18, 20)))
    boxed = isofront.segment(image, [first.prompts, Box(1, (8, 8), (22, 32))], previous=first)
    assert dice(boxed.labels == 1, (faint > 0.5) & (np.indices(faint.shape)[0] <= 22)) > 0.9
    assert not boxed.labels[23:].any()


@pytest.mark.parametrize("later", [True, False])
def test_a_box_finds_a_lesion_within_an_organ(later):
    organ, lesion = ball((90, 90), 32), ball((90, 90), 8, (50, 55))
    image, click = noisy(100 * organ + 80 * lesion, 6), Point(1, (30, 35))
    first = isofront.segment(image, click) if later else None
    result = isofront.segment(image, [click, Box(2, (40, 45), (60, 65))], previous=first)
    assert dice(result.labels == 2, lesion > 0.5) > 0.93


def test_of_two_classes_with_one_box_the_last_has_the_object():
    image, faint = two_lesions()
    result = isofront.segment(image, [Box(label, (8, 8), (32, 32)) for label in (1, 2)])
    assert dice(result.labels == 2, faint > 0.5) > 0.95


def test_a_click_on_nothing_invents_no_object():
    result = isofront.segment(noisy(np.zeros((80, 80))), Point(1, (40, 40)))
    assert np.sum(result.labels == 1) <= 9
    assert "hardly larger than a click" in result.warnings[0]


@pytest.mark.parametrize("contrast", [-50, 60])
def test_a_click_in_a_small_lesion_does_not_take_its_organ(contrast):
    organ, lesion = ball((110, 110, 110), 44), ball((110, 110, 110), 5, (60, 48, 55))
    result = isofront.segment(noisy(200 * organ + contrast * lesion), Point(1, (60, 48, 55)))
    assert volume(result) == pytest.approx(lesion.sum(), rel=0.15)


def test_a_smooth_lesion_among_edges_is_not_taken_for_a_texture():
    lesion, (y, x) = ball((120, 120), 30, (60, 60)), np.indices((120, 120))
    streaks = (y % 9 < 3) & (x > 45)
    image = 100 + 12 * lesion + 150 * streaks * (lesion == 0) + noisy(0 * lesion) / 3
    image[55:65, 40:80] += 25 * (x[55:65, 40:80] % 2)  # A rough patch, which is part of it.
    found = isofront.segment(image, Box(1, (28, 28), (92, 92))).labels == 1
    assert found[55:65, 40:80].all()
    assert dice(found, lesion > 0.5) > 0.9


def test_a_correction_cannot_pass_the_limit_on_classes():
    image = noisy(100 * ball((80, 80), 14, (40, 40)))
    first = isofront.segment(image, Point(1, (40, 40)))
    boxes = [Box(label, (2, label), (6, label + 4)) for label in range(2, 70)]
    with pytest.raises(ValueError, match="the limit is 64"):
        isofront.segment(image, [first.prompts, *boxes], previous=first)


@pytest.mark.parametrize("seed", range(3))
def test_dabs_along_the_edge_give_the_object_of_the_click(seed):
    lesion = ndimage.gaussian_filter(ball((160, 160), 26, (80, 70)), 2)
    image = noisy(140 - 70 * lesion - 35 * (np.indices(lesion.shape)[1] > 100))
    seeds = np.zeros(lesion.shape, np.uint8)
    for turn in np.random.default_rng(seed).uniform(0, 2 * np.pi, 4):
        for angle in turn + np.linspace(-0.1, 0.1, 12):
            seeds[round(80 + 26 * np.sin(angle)), round(70 + 26 * np.cos(angle))] = 1
    click = Point(1, (80, 70))
    at_once = isofront.segment(image, [click, seeds]).labels == 1
    in_turn = isofront.segment(image, [click, seeds], previous=isofront.segment(image, click)).labels == 1
    assert dice(at_once, in_turn) > 0.99
    assert dice(at_once, lesion > 0.5) > 0.95


def test_a_stroke_along_the_outline_changes_it_only_nearby():
    organ = np.maximum(ball((140, 140), 30, (70, 55)), ball((140, 140), 24, (70, 100)))
    image, seeds = noisy(60 * organ), np.zeros(organ.shape, np.uint8)
    first = isofront.segment(image, Box(1, (38, 23), (102, 86)))
    seeds[38, 52:58] = 1
    changed = isofront.segment(image, [first.prompts, seeds], previous=first).labels != first.labels
    assert changed[38, 52:58].all()
    assert np.abs(np.argwhere(changed) - (38, 55)).max() < 15


def test_a_box_finds_a_crescent_that_its_centre_misses():
    crescent = ball((120, 120), 40, (60, 60)) * (1 - ball((120, 120), 31, (60, 72)))
    found = isofront.segment(noisy(80 * crescent), Box(1, (18, 18), (102, 90))).labels == 1
    assert dice(found, crescent > 0.5) > 0.95


def test_a_click_on_a_thin_bone_does_not_take_the_organ_beside_it():
    z, y, x = np.indices((96, 96, 96))
    organ = ball((96, 96, 96), 24, (48, 48, 40))
    rib = (np.hypot(np.hypot(y - 48, x - 40) - 26, z - 48) < 1.3) & (x > 58)
    found = isofront.segment(noisy(np.where(rib, 500, 100 * organ)), Point(1, (48, 48, 66))).labels == 1
    assert dice(found, rib) > 0.8


def test_voxels_that_two_readings_of_a_click_dispute_are_uncertain():
    disc, half = ball((80, 80), 20, (40, 40)) > 0.5, np.indices((80, 80))[1] < 40

    def sure_of(region):
        return lambda roi: np.where(region[roi], 8, -8).astype(np.float32)

    prior = SpatialPrior(sure_of(disc), np.s_[20:61, 20:61], 56, alternative=sure_of(disc & half))
    target = Target(1, np.array([[40, 30]]), np.zeros((0, 2), int))
    problem, model = Problem((noisy(100 * disc),), (1, 1), None), Parameters(**vars(isofront.NPMM()))
    outline = find_outline(problem, target, prior, model, np.s_[0:80, 0:80])
    assert np.abs(outline.log_odds[disc & ~half]).max() <= 1
    assert np.median(outline.log_odds[disc & half]) > 4


COINS = [ball((90, 220), 18, (45, x)) > 0.5 for x in (45, 90, 135, 180)]
ROW = noisy(100.0 * sum(COINS))


def test_a_pair_of_objects_round_a_third_is_not_the_background():
    seeds = np.zeros(ROW.shape, np.uint8)
    seeds[40:50, 90], seeds[40:50, 45], seeds[40:50, 135] = 1, 2, 2
    for prompts in (seeds, [Point(1, (45, 90)), Point(2, (45, 45)), Point(2, (45, 135))]):
        assert dice(isofront.segment(ROW, prompts).labels == 2, COINS[0] | COINS[2]) > 0.97


def test_a_later_click_adds_the_neighbour_of_a_boxed_object():
    first = isofront.segment(ROW, Box(1, (25, 70), (65, 110)))
    both = isofront.segment(ROW, [first.prompts, Point(1, (45, 45))], previous=first)
    assert dice(both.labels == 1, COINS[0] | COINS[1]) > 0.97


def test_a_click_is_taken_back_by_a_background_click_on_it():
    first = isofront.segment(ROW, [Point(1, (45, 45)), Point(1, (45, 135))])
    fewer = isofront.segment(ROW, [first.prompts, Point(2, (45, 135))], background=2, previous=first)
    assert dice(fewer.labels == 1, COINS[0]) > 0.97


def test_a_click_in_another_object_leaves_the_first_as_it_was():
    image = noisy(18.0 * COINS[1] + 100 * COINS[2])
    alone, both = (
        isofront.segment(image, [Point(1, (45, 90)), *more]) for more in ([], [Point(2, (45, 135))])
    )
    assert dice(both.labels == 1, alone.labels == 1) > 0.995
    assert both.warnings == alone.warnings


@pytest.mark.xfail(strict=True, reason="the prior ends a column that runs through the whole scan too soon")
def test_a_wide_object_in_a_scan_of_few_slices_is_found_whole():
    limb = np.repeat(ball((110, 100), 38, (54, 49))[..., None], 12, axis=2)
    seeds = np.zeros(limb.shape, np.uint8)
    seeds[54, 30:70, 5] = 1
    assert dice(isofront.segment(noisy(600 * limb), seeds).labels == 1, limb > 0.5) > 0.98
