import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from output_cases import BALL_ML, assert_same_result, ball_result, oblique_ball, write_ball
from threshold_model import Threshold

import isofront
from isofront import ClassStyle, InputError
from isofront.io import save_image
from isofront.phantoms import ball


def mended(seeds, at=(1, 1, 1), number=2):
    seeds = seeds.copy()
    seeds[at] = number
    return seeds


def test_outputs_beyond_the_solved_box_are_those_of_a_whole_solve():
    boxed, whole = ball_result(method=Threshold(margin=14)), ball_result()
    assert boxed.segmentation.fractions[0].size < whole.labels.size
    assert np.array_equal(boxed.labels, whole.labels)
    assert np.array_equal(boxed.fractions[2], whole.fractions[2])
    assert boxed.volumes == pytest.approx(whole.volumes)
    assert boxed.label_volumes == pytest.approx(whole.label_volumes)
    assert np.array_equal(boxed.level_sets[2] < 0, whole.segmentation.fronts[1] < 0)
    assert boxed.volumes[1] == pytest.approx(BALL_ML, rel=0.005)


@pytest.mark.parametrize("margin", [14, 1000])
def test_nothing_lies_outside_the_mask(margin):
    mask = np.ones(oblique_ball()[0].shape, bool)
    mask[:3] = mask[:, :, -1] = False
    result = ball_result(mask=mask, method=Threshold(margin=margin))
    assert np.array_equal(result.labels > 0, mask)
    assert np.allclose(sum(result.fractions.values()), mask)
    assert not result.partial[~mask].any()
    assert (result.level_sets[2][~mask] > 0).all()
    for volumes in (result.volumes, result.label_volumes):
        assert sum(volumes.values()) == pytest.approx(mask.sum() * result.image.voxel_size / 1000)


def test_partial_is_where_no_front_claims():
    result = ball_result()
    share = result.fractions[1]
    assert np.array_equal(result.partial, (share >= 0.25) & (share <= 0.75))


def test_level_sets_are_distances_in_mm():
    result = ball_result(method=Threshold(margin=14))
    corner = np.linalg.norm((np.array(result.labels.shape) - 1) / 2 * result.image.spacing + (2, -1.5, 1))
    assert result.level_sets[1][0, 0, 0] == pytest.approx(corner - 10, abs=1)
    assert result.level_sets[1].min() == pytest.approx(-9, abs=1.5)


def test_volumes_and_objects_take_no_array_of_the_image_size():
    phantom, margins = ball(noise=0), [(100, 100)] * 3
    image = np.pad(phantom.image.data.astype(np.uint8), margins, constant_values=100)
    result = isofront.segment(image, np.pad(phantom.seeds, margins), spacing=1, method=Threshold(margin=12))
    assert ball_result().objects  # Imports are not to be counted.
    tracemalloc.start()
    sizes = result.volumes[1], result.objects[0]["volume_ml"], result.label_volumes[1]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sizes == pytest.approx([BALL_ML] * 3, rel=0.02)
    assert peak < image.size / 8


@pytest.mark.parametrize(
    ("ndim", "spacing", "unit", "size"),
    [(3, 2, "mL", 8 * BALL_ML), (3, None, "voxels", 4189), (2, 2, "mm²", 1256.6), (2, None, "pixels", 314.2)],
)
def test_units(ndim, spacing, unit, size):
    phantom = ball((1,) * ndim, noise=0)
    result = isofront.segment(phantom.image.data, phantom.seeds, spacing=spacing, method=Threshold())
    assert (result.volume_unit, result.volumes[1]) == (unit, pytest.approx(size, rel=0.005))


def test_outputs_have_the_users_own_shape_and_class_numbers():
    phantom = ball((1, 1), noise=0)
    seeds = np.array([0, 300, 7])[phantom.seeds][:, None]
    result = isofront.segment(phantom.image.data[:, None], seeds, method=Threshold(shading=2))
    arrays = [result.labels, result.partial, result.uncertainty, result.bias, result.corrected]
    assert {each.shape for each in (*arrays, result.fractions[7], result.level_sets[300])} == {seeds.shape}
    assert np.unique(result.labels).tolist() == list(result.fractions) == [7, 300]
    assert np.array_equal(result.corrected, phantom.image.data[:, None] / 2)
    with pytest.raises(KeyError, match=r"\[7, 300\]"):
        result.fractions[1]


def test_shading_is_taken_out_above_each_channels_zero():
    image, seeds = oblique_ball()
    result = isofront.segment([image, image], seeds, method=Threshold(shading=2))
    result = replace(result, segmentation=replace(result.segmentation, bias_zeros=(0.0, 100.0)))
    assert np.allclose(result.corrected, np.stack([image.data / 2, 50 + image.data / 2], axis=-1))


def test_progress_and_the_generator_see_the_same_steps():
    seen = []
    result = ball_result(progress=seen.append)
    steps = isofront.segment_steps(*oblique_ball(), method=Threshold())
    assert [step.stage for step in seen] == [next(steps).stage]
    with pytest.raises(StopIteration) as end:
        next(steps)
    assert_same_result(end.value.value, result)


def test_a_result_can_be_pickled_after_use():
    result = ball_result()
    assert result.fractions[1].any()
    assert_same_result(pickle.loads(pickle.dumps(result)), result)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"device": "tpu"}, "no device"),
        ({"method": "npm"}, "no method 'npm'"),
        ({"method": Threshold}, "name or a model"),
        ({"progress": True}, "function"),
        ({"previous": "out"}, "previous must be a result"),
        ({"contrast": "T1"}, "three tissues"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(InputError, match=words):
        ball_result(**options)


def test_a_correction_reads_nothing_again(tmp_path):
    image, seeds = write_ball(tmp_path)
    first = isofront.segment(image, seeds, method=Threshold())
    image.unlink()
    second = isofront.segment(image, mended(first.seeds), method=Threshold(), previous=first)
    assert len(second.history) == 2
    assert second.volumes != first.volumes


def test_painting_over_the_arrays_changes_no_earlier_result():
    image, seeds = oblique_ball()
    seeds, mask = seeds.copy(), np.ones(image.shape, bool)
    first = isofront.segment(image, seeds, mask=mask, method=Threshold(margin=14))
    seeds[1, 1, 1] = 2
    second = isofront.segment(image, seeds, mask=mask, method=first.model, previous=first)
    mask[0] = False
    third = isofront.segment(image, seeds, mask=mask, method=first.model, previous=second)
    assert [len(each.history) for each in (first, second, third)] == [1, 2, 1]
    assert first.seeds[1, 1, 1] == 0
    assert first.labels[0].all()
    assert not third.labels[0].any()


@pytest.mark.parametrize("change", ["image", "method"])
def test_any_other_change_starts_afresh(change):
    image, seeds = oblique_ball()
    if change == "image":
        image = replace(image, data=image.data[::-1])
    seeds = mended(seeds)
    model = Threshold(margin=20 if change == "method" else 1000)
    fresh = isofront.segment(image, seeds, method=model)
    assert_same_result(isofront.segment(image, seeds, method=model, previous=ball_result()), fresh)


def test_renaming_a_class_does_not_solve_again():
    image, seeds = oblique_ball()
    first = isofront.segment(
        image, replace(image, data=seeds, styles={1: ClassStyle("A")}), method=Threshold()
    )
    renamed = replace(image, data=seeds, styles={1: ClassStyle("B")})
    second = isofront.segment(image, renamed, method=Threshold(), previous=first)
    assert second.segmentation is first.segmentation
    assert second.styles[1].name == "B"


@pytest.mark.parametrize(
    ("file", "contrast", "names"),
    [
        ("sub-01_T1w.nii", None, ["CSF", "GM", "WM"]),
        ("sub-01_ses-2_T2w.nii.gz", None, ["WM", "GM", "CSF"]),
        ("sub-01_T1w.nii", "flair", ["CSF", "WM", "GM"]),
        ("t1.nii", None, ["Class 1", "Class 2", "Class 3"]),
    ],
)
def test_tissues_are_named_only_from_a_stated_contrast(tmp_path, file, contrast, names):
    path = save_image(oblique_ball(5.0)[0], tmp_path / file)
    result = isofront.segment(path, classes=3, contrast=contrast, method=Threshold())
    assert [style.name for style in result.styles.values()] == names
    assert any("skull-stripped" in warning for warning in result.warnings) == ("GM" in names)


@pytest.mark.parametrize(("voxel", "warned"), [(4.5, False), (6.0, True)])
def test_a_mask_of_a_heads_size_is_no_brain(voxel, warned):
    data = oblique_ball(5.0)[0].data
    result = isofront.segment(
        data, classes=3, mask=data < 210, spacing=voxel, contrast="T1", method=Threshold()
    )
    assert any("skull-stripped" in warning for warning in result.warnings) == warned


def test_a_stated_unit_cannot_contradict_the_file():
    image, seeds = oblique_ball()
    assert ball_result(unit="suv").objects[0]["suv_peak"] == pytest.approx(200, rel=0.001)
    with pytest.raises(InputError, match="in Bq/mL, not SUV"):
        isofront.segment(replace(image, unit="Bq/mL"), seeds, unit="SUV", method=Threshold())
