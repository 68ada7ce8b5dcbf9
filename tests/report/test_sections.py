import re
from itertools import permutations, product

import numpy as np
import pytest
from known_results import known_result, result_of
from nibabel.orientations import apply_orientation, inv_ornt_aff
from scipy.spatial.transform import Rotation

from isofront import phantoms
from isofront.image import Image
from isofront.report.overview import Overview
from isofront.report.planes import planes_of
from isofront.report.selection import central_sections, section_at, shown_slices
from isofront.report.svg import SUBPIXELS, outline_path


def ball_in(affine, shape, centre=(0, 0, 0), radius=10):
    """A ball at `centre` in RAS mm from the middle of the grid, with an edge 4 mm wide."""
    offsets = np.moveaxis(np.indices(shape), 0, -1) - (np.array(shape) - 1) / 2
    distance = np.linalg.norm(offsets @ affine[:3, : len(shape)].T - centre, axis=-1)
    return np.clip(0.5 + (radius - distance) / 4, 0, 1)


def sections_of(inside, affine, **image):
    return central_sections(
        Overview(known_result(Image(inside, affine, **image), {1: inside, 2: 1 - inside}))
    )


def on_screen(section):
    return section.cutout.on_screen(section.outlines[1].points)


def test_every_axis_order_and_flip_is_shown_as_radiologists_do():
    affine = np.diag([1.0, 1.2, 1.1, 1.0])
    left_front_top = ball_in(affine, (41, 33, 37), (-7, 6, 7.2))
    for order, flips in product(permutations(range(3)), product((1, -1), repeat=3)):
        turn = np.column_stack([order, flips])
        stored = apply_orientation(left_front_top, turn)
        axial, coronal, sagittal = sections_of(stored, affine @ inv_ornt_aff(turn, left_front_top.shape))
        for section, name, sides, shift in (
            (axial, "Axial", "APRL", (7, -6)),
            (coronal, "Coronal", "SIRL", (7, -7.2)),
            (sagittal, "Sagittal", "SIAP", (-6, -7.2)),
        ):
            assert (section.cutout.plane.name, "".join(section.cutout.plane.sides)) == (name, sides)
            points = on_screen(section)
            middle = (points.min(0) + points.max(0)) / 2
            assert middle - np.array(section.cutout.size) / 2 == pytest.approx(shift, abs=0.1)
            assert np.array_equal(section.pixels() > 127, section.fraction(1) >= 0.5)
            (tag,) = section.tags
            edge = points[:, 0].max() if tag.align == "left" else points[:, 0].min()
            assert (tag.x, tag.y) == pytest.approx((edge, middle[1]), abs=1.3)
            centre = section.cutout.voxels_on_screen(np.array([section.overview.centre]))[0]
            assert centre == pytest.approx(middle, abs=1.3)


@pytest.mark.parametrize("tilt", [0, 0.4, -0.4])
def test_a_ball_is_round_on_a_thick_oblique_or_sheared_grid(tilt):
    affine = np.eye(4)
    grid = np.array([[0.5, 0, 0], [0, 0.7, 2 * tilt], [0, 0, -2]])
    affine[:3, :3] = Rotation.from_euler("xz", [15, 20], degrees=True).as_matrix() @ grid
    for section in sections_of(ball_in(affine, (71, 61, 17)), affine):
        radii = np.linalg.norm(on_screen(section) - np.array(section.cutout.size) / 2, axis=1)
        assert radii == pytest.approx(10, abs=0.2)
        assert section.cutout.scale_bar == (10, "10 mm")


def test_the_plane_of_thick_slices_comes_first():
    names = [plane.name for plane in planes_of(Image(np.zeros((4, 4, 4)), np.diag([4, 1, 1, 1])))]
    assert names == ["Sagittal", "Axial", "Coronal"]
    assert planes_of(Image(np.zeros((4, 4, 4)), np.diag([5, 5, 3, 1])))[0].name == "Axial"


def test_a_lone_slice_keeps_its_plane_and_sides():
    coronal = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]])
    (plane,) = planes_of(Image(np.zeros((4, 5)), coronal))
    assert (plane.name, plane.sides, plane.down, plane.steps) == ("Coronal", tuple("SIRL"), 0, (-1, -1))


def test_a_picture_is_shown_as_it_is_with_no_sides_and_no_millimetres():
    colours = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    inside = ball_in(np.eye(4), (30, 40), radius=13)
    image = Image(colours, has_channels=True, calibrated=False, placed=False)
    (section,) = central_sections(Overview(known_result(image, {1: inside, 2: 1 - inside})))
    assert np.array_equal(section.pixels(), colours)
    assert (section.cutout.plane.sides, section.cutout.scale_bar) == ((), (10, "10 px"))


def test_a_result_solved_in_a_box_looks_like_one_solved_whole():
    ball = phantoms.ball((1, 1, 2))
    box = (slice(10, 39), slice(9, 37), slice(4, 20))
    whole, boxed = (central_sections(Overview(result_of(ball, box=each))) for each in (None, box))
    for first, second in zip(whole, boxed, strict=True):
        assert first.cutout.index == second.cutout.index
        assert all(np.array_equal(first.fraction(number), second.fraction(number)) for number in (1, 2))


def test_tissues_that_fill_a_mask_are_all_outlined_and_a_background_is_not():
    assert list(Overview(result_of(phantoms.ball())).outlined) == [1]
    stripes = np.indices((12, 12))[0] // 4
    tissues = known_result(Image(stripes), {k + 1: stripes == k for k in range(3)})
    assert list(central_sections(Overview(tissues))[0].outlines) == [1, 2, 3]


def test_the_planes_meet_inside_a_hollow_object():
    shell = ball_in(np.eye(4), (41, 41, 41), radius=16) - ball_in(np.eye(4), (41, 41, 41), radius=11)
    assert shell[Overview(known_result(Image(shell), {1: shell, 2: 1 - shell})).centre] >= 0.5


def test_the_slices_span_the_object_and_hold_the_central_one_when_thinned():
    overview = Overview(result_of(phantoms.ball((1, 1, 2))))
    drawn = [
        bool(section_at(overview, overview.planes[0], at).outlines) for at in shown_slices(overview, 100)
    ]
    assert drawn == [False, *[True] * 10, False]
    few = shown_slices(overview, 4)
    assert len(few) == 4
    assert overview.centre[2] in few


def test_thinning_keeps_the_outline_in_place_and_drops_no_seed():
    inside = ball_in(np.eye(4), (400, 400), radius=150)
    seeds = np.zeros(inside.shape, np.uint8)
    seeds[201, 203] = 1
    overview = Overview(known_result(Image(inside, placed=False), {1: inside, 2: 1 - inside}, seeds=seeds))
    section = section_at(overview, overview.planes[0], 0, most=100)
    assert np.linalg.norm(on_screen(section) - 200, axis=1) == pytest.approx(150, abs=3)
    assert np.argwhere(section.seeds[..., 3]).tolist() == [[50, 50]]


def test_path_data_retraces_the_outline():
    outline = central_sections(Overview(result_of(phantoms.pet_lesions())))[0].outlines[1]
    loops = [np.array(re.findall(r"-?\d+", loop), int) for loop in outline_path(outline).split("M")[1:]]
    assert len(loops) == 10  # Nine lesions, one of them hollow.
    retraced = np.concatenate([loop.reshape(-1, 2).cumsum(0) for loop in loops]) / SUBPIXELS
    assert retraced == pytest.approx(outline.points, abs=0.051)


def test_a_few_extreme_values_do_not_wash_out_the_greys():
    ball = phantoms.ball()
    ball.image.data[0, 0, :3] = [np.nan, np.inf, 1e9]
    low, high = Overview(result_of(ball)).windows[0]
    assert 60 <= low < 100
    assert 200 < high <= 240
