"""The default method over whole images, against known truth."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import isofront
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.models.npmm import constants

DISC = phantoms.ball((1.0, 1.0), (120, 120), radius=22)


def score(result, phantom, found=1, true=1):
    return dice(result.labels == found, phantom.labels == true)


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def noisy(values, sd=10.0, grain=0.0):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=values.shape), grain)
    return values + sd * noise / noise.std()


def ball(shape, radius, centre=(0, 0, 0)):
    return phantoms.ball((1,) * len(shape), shape, radius=radius, centre=centre[: len(shape)]).fractions[1]


def voxels(result, number):
    return result.fractions[number].sum(dtype=float)


@pytest.mark.parametrize(("method", "most"), [("npmm", 3e-4), ("npmm-2010", 1e-3), ("npmm-icls", 1e-3)])
def test_the_strips_fractions(method, most):
    strip = phantoms.strip()
    result = isofront.segment(strip.image, strip.seeds, method=method)
    assert np.mean((result.fractions[1] - strip.fractions[1]) ** 2) < most
    assert result.partial[:, 59:69].all()
    assert result.partial[:, :44].mean() < 0.02


def test_the_strip_needs_no_strokes():
    strip = phantoms.strip()
    assert np.mean((isofront.segment(strip.image).fractions[1] - strip.fractions[1]) ** 2) < 1e-3


def test_a_prior_picks_between_like_objects():
    y, x = np.indices((80, 140))
    marked, twin = np.hypot(y - 40, x - 45) < 15, np.hypot(y - 40, x - 82) < 15
    values = noisy(100 + 100 * (marked | twin))
    prior = ndimage.gaussian_filter(np.roll(marked, 3, axis=0).astype(float), 4)
    assert dice(isofront.segment(values, prior={1: prior}).labels == 1, marked) > 0.95


@pytest.mark.parametrize("shading", [0.0, 0.4])
def test_a_bias_field_is_corrected_and_none_is_invented(shading):
    shaded, plain = phantoms.brain(2.0, shading=shading), phantoms.brain(2.0)
    result = isofront.segment(shaded.image, classes=3, mask=shaded.mask)
    assert min(score(result, shaded, k, k) for k in (1, 2, 3)) > 0.93
    assert (result.bias is None) == (shading == 0)
    if shading:
        white = shaded.fractions[3] == 1
        assert np.std(np.log(result.corrected[white] / plain.image.data[white])) < 0.01


def test_uneven_objects_are_each_cut_at_their_own_half_height():
    y, x = np.indices((120, 240))
    discs = [np.hypot(y - row, x - column) < 12 for row in (30, 90) for column in (30, 90, 150, 210)]
    clean = sum(disc * level for disc, level in zip(discs, np.linspace(60, 160, 8), strict=True))
    values = 20 + ndimage.gaussian_filter(clean, 1.5) + np.random.default_rng(0).normal(0, 3, y.shape)
    result = isofront.segment(values, classes=2)
    near = [ndimage.binary_dilation(disc, iterations=8) for disc in discs]
    assert [result.fractions[2][each].sum() for each in near] == pytest.approx([discs[0].sum()] * 8, rel=0.08)


@pytest.mark.parametrize("given", [{"classes": 3}, {}, {"seeds": True}], ids=str)
@pytest.mark.parametrize("channels", [2, 3, 5])
def test_channels_separate_what_no_one_of_them_does(given, channels):
    truth = np.tile(np.repeat([1, 2, 3], 30), (60, 1))
    levels = np.array([[100, 100], [101, 160], [160, 160]])[:, [0, 1, 1, 0, 1][:channels]]
    values = levels[truth - 1] + np.random.default_rng(0).normal(0, 8, (*truth.shape, channels))
    if "seeds" in given:
        given = {"seeds": truth * (np.arange(90) % 30 == 15)}
    assert np.mean(isofront.segment(values, channel_axis=-1, **given).labels == truth) > 0.99


def test_an_emptied_class_is_named():
    assert warned(isofront.segment(np.tile([0, 0, 0, 0, 9, 9, 9, 9], (8, 1)), classes=3), "emptied")


def test_a_poor_fit_is_named():
    values = np.tile(np.repeat([50, 100, 200], 40), (60, 1)) + np.random.default_rng(0).normal(
        0, 2, (60, 120)
    )
    result = isofront.segment(values, classes=2, method=isofront.NPMMICLS(density="gaussian"))
    assert warned(result, "fits poorly")


def test_the_step_cap_is_named(monkeypatch):
    monkeypatch.setattr(constants, "MOST_ROUNDS", 2)
    monkeypatch.setattr(constants, "REST", -1)
    result = isofront.segment(DISC.image, classes=2)
    assert not result.converged
    assert warned(result, "still changed")


def test_a_class_has_no_share_of_voxels_far_from_it():
    x = np.tile(np.arange(150), (60, 1))
    values = (
        np.select([x < 40, x < 110], [0, 100], 300)
        + 50 * (x == 39)
        + np.random.default_rng(0).normal(0, 3, x.shape)
    )
    result = isofront.segment(values, (x == 10) + 2 * (x == 75) + 3 * (x == 140))
    assert not result.fractions[3][:, :100].any()
    assert result.fractions[1][:, 39].mean() == pytest.approx(0.5, abs=0.05)


def test_the_most_classes_need_few_mixed_ones():
    channels = 1
    y, x = np.indices((128, 128))
    tile, radius = y // 16 * 8 + x // 16, np.hypot(y % 16 - 8, x % 16 - 8)
    truth = np.where((radius < 6) & (tile > 0), tile + 1, 1)
    random = np.random.default_rng(0)
    levels = random.uniform(1, 3, (65, channels)) * (np.arange(65) > 1)[:, None]
    values = levels[truth] + random.normal(0, 0.1, (*truth.shape, channels))
    result = isofront.segment(values, truth * ((radius < 2) | (y % 16 == 0)), channel_axis=-1)
    assert np.mean(result.labels == truth) > 0.99
    assert len(result.segmentation.mixture.weights) <= 64 * 36


@pytest.mark.parametrize("seed", range(4))
def test_a_few_changed_voxels_do_not_change_the_field(seed):
    # Another processor rounds differently, and so gives a few voxels to another class.
    image = phantoms.shaded(256, seed=seed).image.data
    nudged = image + np.random.default_rng(seed).normal(0, 1e-6 * np.ptp(image), image.shape)
    one, other = (isofront.segment(each, classes=2) for each in (image, nudged))
    assert np.abs(one.bias / other.bias - 1).mean() < 5e-4
    assert np.mean(one.labels != other.labels) < 1e-4


def test_fronts_made_on_first_use_survive_a_pickle_and_changes_to_the_outputs():
    expected = isofront.segment(DISC.image, classes=2).partial
    result = isofront.segment(DISC.image, classes=2)
    copy = pickle.loads(pickle.dumps(result))
    result.fractions[1][...] = result.labels[...] = 0
    assert expected.any()
    assert np.array_equal(copy.partial, expected)
    assert np.array_equal(result.partial, expected)


@pytest.mark.parametrize("grain", [0, 0.8])
def test_a_class_of_a_ten_thousandth_is_found_and_gains_nothing_at_distant_boundaries(grain):
    organ, lesion = ball((80,) * 3, 33), ball((80,) * 3, 2.4, (5.2, -3.4, 1.1))
    result = isofront.segment(noisy(50 + 90 * organ + 120 * lesion, grain=grain), classes=3)
    assert voxels(result, 3) == pytest.approx(lesion.sum(), rel=0.08)
    assert not result.fractions[3][~ndimage.binary_dilation(lesion > 0, iterations=6)].any()
    assert len(result.objects) == 2
    assert not result.warnings


@pytest.mark.parametrize("blur", [0, 0.8])
def test_mixtures_of_the_darkest_and_the_brightest_are_no_shell_of_the_middle_class(blur):
    bright, middle = ball((56,) * 3, 16, (8, 8, 8)), ball((56,) * 3, 7, (-16, -16, -16))
    result = isofront.segment(
        noisy(ndimage.gaussian_filter(40 + 240 * bright + 110 * middle, blur)), classes=3
    )
    assert voxels(result, 2) == pytest.approx(middle.sum(), rel=0.03)
    assert [row["label"] for row in result.objects] == [2, 3]


def test_a_real_thin_layer_between_the_darkest_and_the_brightest_stays():
    outer, inner = ball((150, 150), 53), ball((150, 150), 50)
    result = isofront.segment(noisy(40 + 100 * outer + 100 * inner, 5), classes=3)
    assert voxels(result, 2) == pytest.approx(np.sum(outer - inner), rel=0.05)


def test_noise_that_grows_with_the_intensity_makes_no_class():
    large, small = ball((56,) * 3, 14, (8, 8, 8)), ball((56,) * 3, 4, (-16, -16, -16))
    counts = np.random.default_rng(0).poisson(20 + 400 * large + 110 * small)
    result = isofront.segment(counts, classes=3)
    assert [voxels(result, 2), voxels(result, 3)] == pytest.approx([small.sum(), large.sum()], rel=0.05)


def test_a_sheet_one_voxel_thick_has_its_own_volume():
    x, y, z = np.ogrid[-24:24, -24:24, -24:24]
    sheet = np.clip(1 - np.abs(0.36 * x + 0.9 * y + 0.25 * z), 0, 1) * (np.abs(x) < 15) * (np.abs(z) < 18)
    assert voxels(isofront.segment(noisy(60 + 150 * sheet, 6), classes=2), 2) == pytest.approx(
        sheet.sum(), rel=0.15
    )


def test_a_strong_field_is_found_under_a_mask_that_leaves_little_fluid():
    shaded, plain = phantoms.brain(2.0, shading=0.6), phantoms.brain(2.0)
    mask = ndimage.binary_dilation(shaded.labels > 1, np.ones((2, 1, 1))) & shaded.mask
    one, other = (isofront.segment(each.image, classes=3, mask=mask) for each in (shaded, plain))
    assert np.mean((one.labels == other.labels)[mask]) > 0.98
    assert min(score(one, shaded, k, k) for k in (2, 3)) > 0.93


def test_specks_and_pinholes_of_noise_are_no_objects_but_a_small_clear_one_is():
    discs = sum(ball((200, 200), 18, (x, y)) for x in (-50, 50) for y in (-50, 50))
    values = noisy(100 + 45 * discs + 100 * ball((200, 200), 1.5), grain=0.7)
    result = isofront.segment(values, classes=2)
    assert len(result.objects) == 5
    assert ndimage.label(result.labels == 1, np.ones((3, 3)))[1] == 1


def test_a_class_that_the_image_does_not_hold_gets_a_warning():
    assert not isofront.segment(DISC.image, classes=2).warnings
    blurred = noisy(ndimage.gaussian_filter(100 + 100 * DISC.fractions[1], 3), 3)
    for values in (DISC.image, blurred):
        assert warned(isofront.segment(values, classes=3), "fewer classes")


def test_a_few_bright_vessels_take_no_class_from_a_tissue_without_a_peak():
    head = phantoms.brain(2.0, noise=0.01)
    values = head.image.data.copy()
    values[30:66:12, 40:46, 16:19] = 450
    result = isofront.segment(ndimage.gaussian_filter(values, (2, 2, 1)), classes=3, mask=head.labels > 1)
    assert score(result, head, 3, 3) > 0.85


def test_fronts_moved_in_slabs_give_the_same_labels(monkeypatch):
    rng = np.random.default_rng(0)
    tissues = np.digitize(ndimage.gaussian_filter(rng.standard_normal((200, 24, 24)), 3), [-0.015, 0.015])
    image = ndimage.gaussian_filter(100.0 * tissues, 0.6) + rng.normal(0, 20, tissues.shape)
    whole = isofront.segment(image, classes=3).labels
    monkeypatch.setattr("isofront.models.npmm.constants.SLAB_VOXELS", 1)
    assert np.mean(isofront.segment(image, classes=3).labels != whole) < 1e-4


@pytest.mark.parametrize(("noise", "seeded"), [(20, True), (15, False), (20, False), (30, False)])
def test_a_noisy_ramp_between_tissues_is_no_bias_field(noise, seeded):
    strip = phantoms.strip(noise, seed=1)
    result = isofront.segment(strip.image, **({"seeds": strip.seeds} if seeded else {"classes": 2}))
    assert result.bias is None
    assert np.mean((result.fractions[1] - strip.fractions[1]) ** 2) < 1e-3


def test_a_strong_field_that_lifts_one_tissue_past_the_next_is_found():
    x, y, z = np.ogrid[:64, :64, :64]
    gain = 1.2 + 0.2 * np.sin(x / 25 - y / 22 + z / 30)
    large, small = ball((64,) * 3, 12, (14, 10, -8)), ball((64,) * 3, 4, (-12, -9, 15))
    result = isofront.segment(noisy(gain * (400 - 150 * large - 60 * small)), classes=3)
    assert np.std(np.log(result.bias / gain)) < 0.005
    assert [voxels(result, 1), voxels(result, 2)] == pytest.approx([large.sum(), small.sum()], rel=0.05)


def test_bright_tissues_where_the_field_is_low_stay_apart():
    gain = np.linspace(0.75, 1.25, 160)[:, None]
    dimmer, brighter = ball((160, 160), 9, (-62, -40)), ball((160, 160), 9, (-62, 40))
    result = isofront.segment(noisy(gain * (200 + 200 * dimmer + 280 * brighter), 6), classes=3)
    assert [voxels(result, 2), voxels(result, 3)] == pytest.approx([dimmer.sum(), brighter.sum()], rel=0.03)


def test_the_rim_of_a_resampled_field_of_view_is_no_class_and_bone_outweighs_a_clip():
    shape = (360, 360)
    bones = sum(ball(shape, 7, (x, y)) for x in (-60, 0, 60) for y in (-48, 48))
    values = noisy(1040 * ball(shape, 110) - 1000 + 600 * bones + 3000 * ball(shape, 5), 30)
    scanned = np.where(ball(shape, 180) > 0.5, values, -3024).reshape(120, 3, 120, 3).mean(axis=(1, 3))
    result = isofront.segment(scanned, classes=3)
    assert voxels(result, 2) == pytest.approx((ball(shape, 110) - bones).sum() / 9, rel=0.03)
    assert (result.labels[[40, 60, 80], 44] == 3).all()


def test_sharp_tissues_are_denoised_only_once(monkeypatch):
    monkeypatch.setattr("isofront.models.npmm.tissues.outputs.pooled", None)
    assert score(isofront.segment(DISC.image, classes=2), DISC, 2) > 0.99


def test_two_tiny_classes_in_correlated_noise_are_found_and_noise_adds_no_objects():
    shape = (56,) * 3
    organ, faint, bright = (
        ball(shape, 14, (9, 9, 9)),
        ball(shape, 3, (-15, 8, -12)),
        ball(shape, 2.5, (-12, -16, 9)),
    )
    result = isofront.segment(noisy(150 + 130 * organ + 62 * faint + 260 * bright, grain=0.8), classes=4)
    assert [voxels(result, 2), voxels(result, 4)] == pytest.approx([faint.sum(), bright.sum()], rel=0.08)
    assert len(result.objects) == 3
    assert not result.warnings


def test_the_volume_of_a_tiny_class_is_nearly_as_exact_as_its_noise_allows():
    """Its level rests on about ten pure voxels. Its mixed voxels have to count too."""
    rng, errors = np.random.default_rng(0), []
    for _ in range(16):
        inside = ball((24,) * 3, 2.4, rng.uniform(-1, 1, 3))
        values = 100 + 100 * inside + rng.normal(0, 12, inside.shape)
        errors.append(voxels(isofront.segment(values, classes=2), 2) / inside.sum() - 1)
    assert np.sqrt(np.mean(np.square(errors))) < 0.025
