from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from blurred_scans import UNMARKED, ball, blurred, written
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from threadpoolctl import threadpool_limits

import isofront
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.pet import sharpen
from isofront.phantoms.canvas import radius_in

NEMA = Path(__file__).parents[3] / "shared" / "files" / "nema-pet"


def volume_ratio(scan, **given):
    return sum(each.fractions.sum() for each in scan.sharpened(**given).objects) / scan.truth.sum()


def lobed(at):
    return (
        radius_in(at, (0, 0, 0), (15, 15, 13))
        < 1
        + 0.2
        * np.cos(3 * np.arctan2(at[0], at[1]))
        * (np.hypot(at[0], at[1]) / (radius_in(at, (0, 0, 0), (1, 1, 1)) + 1e-6)) ** 3
    )


def cross(at):
    return (np.hypot(at[2], np.minimum(abs(at[0]), abs(at[1]))) < 3) & ball(50)(at)


def half_of(shape):
    return lambda at: shape(at) & (at[0] > 0)


@pytest.fixture(scope="module")
def lesion():
    return blurred([(ball(18), 6)])


@pytest.mark.parametrize(
    ("fwhm", "spacing"),
    [(4, (2, 2, 2)), (7, (2.5, 2.5, 3)), (9, (4, 4, 3.3)), (6, (2, 2, 5)), (7, (5, 2, 2)), (6, (1.5, 2))],
)
def test_finds_the_blur_without_the_voxels_width_and_the_volume(fwhm, spacing):
    scan = blurred([(ball(22), 5)], fwhm, spacing)
    sharp = scan.sharpened()
    assert sharp.fwhm == pytest.approx(fwhm, rel=0.06)
    assert sharp.objects[0].fractions.sum() == pytest.approx(scan.truth.sum(), rel=0.03)


def test_the_slice_axis_may_have_its_own_blur():
    sharp = blurred([(ball(30), 8)], (6, 6, 8)).sharpened()
    assert sharp.fwhms == pytest.approx((6, 6, 8), rel=0.06)


def test_a_blur_with_a_long_tail_keeps_the_volume():
    narrow, wide = (blurred([(ball(20), 8)], fwhm, (2, 2, 2), seed=fwhm) for fwhm in (4, 12))
    scan = replace(narrow, values=0.75 * narrow.values + 0.25 * wide.values)
    assert volume_ratio(scan) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("share", [0.2, 0.45, 0.7, 0.9])
def test_the_rough_labels_do_not_matter(lesion, share):
    labels = lesion.contour(share)
    found = written(lesion.sharpened(labels), labels)[1]
    assert found.sum() == pytest.approx(lesion.truth.sum(), rel=0.03)
    assert np.abs(found - lesion.truth).max() < 0.25


def test_two_dabs_in_a_large_lesion_make_one_object():
    scan = blurred([(ball(40), 6)], size=(90, 90, 90))
    labels = np.zeros(scan.values.shape, np.uint8)
    labels[15:17, 17:19, 14:16] = labels[19:21, 17:19, 14:16] = 1
    (found,) = scan.sharpened(labels).objects
    assert found.fractions.sum() == pytest.approx(scan.truth.sum(), rel=0.02)


@pytest.mark.parametrize(("gain", "offset"), [(1e-3, 0), (5e4, -2e5), (-1, 10)])
def test_scale_offset_and_sign_do_not_matter(lesion, gain, offset):
    scaled = replace(lesion, values=gain * lesion.values + np.float32(offset))
    assert volume_ratio(scaled) == pytest.approx(volume_ratio(lesion), abs=1e-3)


@pytest.mark.parametrize(
    "parts",
    [
        [(lobed, 6)],
        [(lambda at: radius_in((at[0] + at[1], at[0] - at[1], at[2]), (0, 0, 0), (30, 13, 9)) < 1, 6)],
        [(ball(40), 6), (ball(20, (3, 0, 0)), 1)],
    ],
    ids=["lobed", "long", "cold core"],
)
def test_other_shapes(parts):
    scan = blurred(parts)
    labels = ndimage.binary_fill_holes(scan.contour(0.4)).astype(np.uint8)
    found = written(scan.sharpened(labels), labels)[1]
    assert found.sum() == pytest.approx(scan.truth.sum(), rel=0.03)
    assert dice(found > 0.5, scan.truth > 0.5) > 0.96


def test_the_thread_count_does_not_matter():
    scan, runs = blurred([(ball(40), 6)]), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            runs.append(scan.sharpened().objects[0].fractions)
    assert np.array_equal(*runs)


def test_a_fine_grid_is_fitted_in_blocks():
    scan = blurred([(ball(100), 4)], 5, (0.5, 0.5), size=(160, 160))
    labels = scan.contour(0.3)
    assert np.abs(written(scan.sharpened(labels), labels)[1] - scan.truth).max() < 0.4


def test_each_object_has_its_own_contrast_and_background():
    scan = blurred([(ball(16, (-22, 0, 0)), 12), (ball(16, (22, 0, 0)), 4)], size=(100, 60, 60))
    scan.values += np.linspace(0, 1, 40, dtype=np.float32)[:, None, None]
    volumes = [each.fractions.sum() for each in scan.sharpened().objects]
    assert volumes == pytest.approx([scan.truth.sum() / 2] * 2, rel=0.06)


def test_close_neighbours_keep_their_classes_and_volumes():
    scan = blurred([(ball(20, (-15, 0, 0)), 8), (ball(20, (15, 0, 0)), 4)], size=(100, 60, 60))
    labels = ndimage.label(scan.truth > 0.5)[0].astype(np.uint8)
    fractions = written(scan.sharpened(labels), labels)
    assert fractions[1:].sum(axis=(1, 2, 3)) == pytest.approx([scan.truth.sum() / 2] * 2, rel=0.06)
    np.testing.assert_allclose(fractions.sum(axis=0), 1, atol=1e-6)


def test_unlabelled_uptake_nearby_is_not_background(lesion):
    scan = blurred([(ball(18), 6), (ball(12, (19, 8, 0)), 4)])
    assert volume_ratio(replace(scan, truth=lesion.truth)) == pytest.approx(1, abs=0.05)


def test_the_surroundings_need_not_be_the_ground(lesion):
    labels = np.where(lesion.truth > 0.5, 1, 2).astype(np.uint8)
    labels[0] = 0
    (found,) = lesion.sharpened(labels, strokes=np.full_like(labels, UNMARKED)).objects
    assert (found.label, found.surround) == (1, 2)


def test_values_outside_the_mask_are_never_read(lesion):
    mask = np.ones(lesion.values.shape, bool)
    mask[:8] = False
    scan, labels = replace(lesion, values=np.where(mask, lesion.values, np.nan)), lesion.contour(0.4)
    labels[~mask] = UNMARKED
    fractions = written(scan.sharpened(labels, mask), labels)
    assert fractions[1].sum() == pytest.approx(lesion.truth.sum(), rel=0.04)
    assert not fractions[:, ~mask].any()


def test_strokes_keep_their_labels(lesion):
    labels = lesion.contour(0.2)
    strokes = np.full_like(labels, UNMARKED)
    strokes[14, 10:18, 11] = 1
    strokes[11, 13, 12] = labels[11, 13, 12] = 0
    assert lesion.truth[14, 17, 11] < 0.5 < lesion.truth[11, 13, 12]
    found = written(lesion.sharpened(labels, strokes=strokes), labels).argmax(axis=0)
    assert np.array_equal(found[strokes != UNMARKED], strokes[strokes != UNMARKED])


def test_a_painted_core_stays_in_the_object():
    scan = blurred([(ball(44), 6), (ball(28), 1)])
    labels = ndimage.binary_fill_holes(scan.truth > 0.5).astype(np.uint8)
    strokes = np.full_like(labels, UNMARKED)
    strokes[8:20, 14, 11] = 1
    assert scan.sharpened(labels, strokes=strokes) is None
    assert written(scan.sharpened(labels, strokes=strokes, fwhm=7), labels)[1, 11:17, 11:17, 9:14].min() > 0.5


@pytest.mark.parametrize(
    ("parts", "options"),
    [
        ([(ball(30), 3)], {"fwhm": 0.1}),
        ([(ball(10), 3)], {"fwhm": 0.1, "noise": 0.2}),
        ([(ball(30), 3)], {"fwhm": 2}),
        ([(ball(30), 3)], {"fwhm": (0.1, 0.1, 8), "spacing": (1.5, 1.5, 6)}),
        ([(ball(30, (28, 0, 0)), 6)], {}),
        ([(cross, 9)], {}),
        ([(ball(36), 4), (half_of(ball(36)), 8)], {}),
        ([(ball(20), 1.01)], {}),
    ],
    ids=[
        "sharp",
        "sharp, small",
        "blur below a voxel",
        "thick slices",
        "cut off",
        "branching",
        "uneven",
        "flat",
    ],
)
def test_leaves_alone(parts, options):
    assert blurred(parts, **options).sharpened() is None


@pytest.mark.parametrize("make", [phantoms.strip, phantoms.ball, phantoms.thick_slices, phantoms.pelvis])
def test_leaves_the_unblurred_phantoms_alone(make):
    phantom = make()
    labels, strokes = phantom.labels - np.uint8(1), phantom.seeds - np.uint8(1)
    ground = int(labels.flat[0])
    assert sharpen(phantom.image.data, labels, ground, phantom.image.spacing, phantom.mask, strokes) is None


def test_a_given_blur_sizes_a_lesion_too_small_to_show_it():
    assert volume_ratio(blurred([(ball(11), 10)], noise=0.02), fwhm=7) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("share", [0.15, 0.3])
def test_a_given_blur_finds_the_edge_of_an_uneven_object(share):
    scan = blurred([(ball(36), 4), (half_of(ball(36)), 8)])
    labels = scan.contour(share)
    found = written(scan.sharpened(labels, fwhm=7), labels)[1]
    assert found.sum() == pytest.approx(scan.truth.sum(), rel=0.08)
    assert dice(found > 0.5, scan.truth > 0.5) > max(0.94, dice(labels > 0, scan.truth > 0.5))


def test_a_given_blur_leaves_branches_alone():
    assert blurred([(cross, 9)]).sharpened(fwhm=7) is None


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.integers(2, 24), min_size=2, max_size=3),
    st.sampled_from([None, 0.01, 2.0, 5.0, 300.0]),
    st.sampled_from([0, 0.7, 2.0]),
    st.integers(0, 1000),
)
def test_any_scene_gives_valid_fractions(shape, fwhm, smoothing, seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.standard_normal(shape), 1.5)
    labels = ((field > np.quantile(field, 0.93)) + 2 * (field < np.quantile(field, 0.03))).astype(np.uint8)
    values = ndimage.gaussian_filter(labels.astype(np.float32), smoothing)
    values += rng.choice([0, 0.1]) * rng.standard_normal(shape)
    strokes = np.where(rng.random(shape) < 0.05, labels, UNMARKED).astype(np.uint8)
    sharp = sharpen(values, labels, 0, (1.0, 1.0, 2.0)[: len(shape)], None, strokes, fwhm)
    if sharp is not None:
        fractions, painted = written(sharp, labels), strokes != UNMARKED
        assert fractions.min() >= 0
        np.testing.assert_allclose(fractions.sum(axis=0), 1, atol=1e-6)
        assert np.array_equal(fractions.argmax(axis=0)[painted], strokes[painted])


def test_segment_gives_each_lesion_its_volume():
    phantom = phantoms.pet_lesions()
    found = isofront.segment(phantom.image, phantom.seeds).fractions[1]
    zones, count = ndimage.label(ndimage.binary_dilation(phantom.fractions[1] > 0, iterations=2))
    ours, true = (
        ndimage.sum_labels(each, zones, range(1, count + 1)) for each in (found, phantom.fractions[1])
    )
    errors = np.sort(np.abs(ours / true - 1))
    assert count == 9
    assert errors[-2] < 0.05
    assert errors[-1] < 0.15  # The noise alone moves the smallest, faintest lesion by over 10% in this scan.


@pytest.mark.skipif(not NEMA.exists(), reason="needs the scan of the NEMA phantom")
def test_the_spheres_of_a_real_scan():
    image = isofront.load(NEMA)
    centres = {37: (122, 97), 28: (108, 120), 22: (80, 119), 17: (67, 95), 13: (82, 72), 10: (109, 73)}
    seeds = np.zeros(image.shape, np.uint8)
    seeds[70:125, 50, 42] = 1
    for diameter, (x, y) in centres.items():
        seeds[x, y, 42] = diameter
    volumes = isofront.segment(image.data, seeds, spacing=image.spacing).volumes
    assert [volumes[d] for d in centres] == pytest.approx([np.pi * d**3 / 6000 for d in centres], rel=0.1)


@pytest.mark.parametrize("flatness", [-0.35, 0.9], ids=["long tails", "ringing"])
def test_the_blurs_shape_does_not_change_the_volumes(flatness):
    parts = [(ball(size, (x, 0.5, -0.4)), 6) for size, x in ((28, -25), (12, 28))]
    scan = blurred(parts, fwhm=0.1, spacing=(2.5,) * 3, size=(120, 65, 65), noise=0)
    squares = sum(np.ix_(*((2 * np.pi * np.fft.fftfreq(n)) ** 2 for n in scan.values.shape)))
    gains = np.exp(-((0.8 * squares) ** np.exp(flatness)))
    values = np.fft.ifftn(np.fft.fftn(scan.values) * gains).real + np.random.default_rng(0).normal(
        0, 0.1, gains.shape
    )
    sharp = replace(scan, values=values.astype(np.float32)).sharpened()
    volumes = [each.fractions.sum() for each in sharp.objects]
    assert volumes == pytest.approx([scan.truth[:24].sum(), scan.truth[24:].sum()], rel=0.06)


def test_pet_with_ct_gives_one_volume_in_either_order():
    scan = blurred([(ball(18), 6)], size=(90, 90, 90))
    ct, click = np.random.default_rng(1).normal(40, 12, scan.values.shape), [isofront.Point(1, (18, 17, 15))]
    for channels in ((scan.values, ct), (ct, scan.values)):
        result = isofront.segment(np.stack(channels), click, spacing=scan.spacing, channel_axis=0)
        assert result.fractions[1].sum() == pytest.approx(scan.truth.sum(), rel=0.05)


@pytest.mark.parametrize(
    ("diameter", "fwhm", "spacing"), [(10, 3.2, (2, 2, 2.8)), (11, 6.5, (2.5, 2.5, 2.5))]
)
def test_a_small_object_alone_shows_the_blur(diameter, fwhm, spacing):
    assert volume_ratio(blurred([(ball(diameter), 8)], fwhm, spacing)) == pytest.approx(1, abs=0.15)
