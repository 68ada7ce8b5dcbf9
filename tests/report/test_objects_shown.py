"""No object is missed, mislabelled or lost in the greys."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_results import known_result
from matplotlib import pyplot
from PIL import Image as Picture
from report_cases import LESIONS, ball_at, cells, far_apart_lesions, lesion_in_organ
from scipy import ndimage

from isofront.image import Image
from isofront.problem import Span
from isofront.report import places, plot, render_report, selection, thumbnail
from isofront.report.overview import Overview


@pytest.fixture(scope="module")
def lesions():
    return Overview(far_apart_lesions())


def with_spans(result, *spans):
    return replace(result, prepared=replace(result.prepared, problem=replace(result.problem, spans=spans)))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([1, -1]))
def test_every_object_is_numbered_on_the_slice_that_its_row_leads_to(seed, most, flip):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(14, 12, 40)), 1)
    inside = np.pad(field > np.quantile(field, 0.97), [(9, 1), (0, 7), (5, 0)]).astype(float)
    box = (slice(8, 24), slice(0, 14), slice(3, 45))
    result = known_result(Image(inside, np.diag([flip, 1, 2 * flip, 1])), {1: inside, 2: 1 - inside}, box=box)
    overview = Overview(result)
    shown = selection.shown_slices(overview, most)
    assert len(overview.objects) == len(result.objects)
    for each in overview.objects:
        assert result.object_labels[each.voxel] == each.number
        index = selection.best_slice(each, shown)
        tags = selection.section_at(overview, overview.planes[0], index).tags
        assert each.number in {tag.number for tag in tags} == set(result.object_labels[..., index].flat) - {0}


def test_among_many_objects_each_number_lies_in_its_own():
    result = cells(9)
    (section,) = selection.central_sections(Overview(result))
    assert section.cutout.shape == result.image.shape
    assert [result.object_labels[int(tag.y), int(tag.x)] for tag in section.tags] == list(range(1, 82))


def test_past_the_limit_each_class_keeps_its_largest_and_the_page_says_so(monkeypatch):
    monkeypatch.setitem(places.MOST_OBJECTS, 2, 10)
    many = cells(6).fractions[1]
    lone = ball_at(many.shape, (16, 16), 1)
    result = known_result(Image(many), {1: many, 2: lone, 3: 1 - many - lone})
    assert [each.number for each in Overview(result).objects] == [*range(1, 10), 37]
    assert "Only the 10 largest objects of 37" in render_report(result)


def test_few_pieces_of_tissues_are_numbered_and_all_prompted_objects_are():
    dots = np.zeros((24, 24, 8))
    dots[2::3, 2::3, 2] = 1
    fractions = {1: dots, 2: np.roll(dots, 3, axis=2)}
    fractions[3] = 1 - sum(fractions.values())
    assert len(Overview(known_result(Image(dots), fractions)).objects) == places.MOST_TISSUE_PARTS
    assert len(Overview(known_result(Image(dots), fractions, seeds=dots.astype(np.uint8))).objects) == 128


def test_objects_that_were_split_are_outlined_apart():
    pair = np.maximum(ball_at((60, 60), (22, 22), 11), ball_at((60, 60), (35, 36), 11))
    result = known_result(Image(pair), {1: pair, 2: 1 - pair})
    for split, loops in ((False, 1), (True, 2)):
        (section,) = selection.central_sections(Overview(replace(result, split=split)))
        assert len(section.outlines[1].starts) - 1 == len(section.tags) == loops


def test_the_window_shows_a_faint_lesion_far_from_a_bright_one(lesions):
    for each in lesions.objects:
        for section in (
            selection.section_at(lesions, lesions.planes[0], each.voxel[2]),
            selection.close_up(lesions, each),
        ):
            greys, inside = section.pixels().astype(int), section.fraction(1) > 0.5
            assert greys[inside].max() - np.median(greys[~inside]) > 80


def test_a_ct_opens_in_a_window_for_its_soft_tissue_and_through_the_lesion():
    overview = Overview(lesion_in_organ())
    ((low, high),) = overview.windows
    assert -250 <= low <= -100
    assert 100 <= high <= 250
    assert f"Grey window: −{-low:g} to {high:g} HU" in render_report(overview.result)
    assert all(list(section.outlines) == [1, 2] for section in selection.central_sections(overview))


def test_the_projection_shows_every_lesion_in_its_place(lesions):
    section = selection.projection(lesions)
    assert section.cutout.plane.name == "Coronal"
    assert len(section.outlines[1].starts) - 1 == len(LESIONS)
    for tag, ((x, _, z), radius, _) in zip(section.tags, LESIONS, strict=True):
        assert tag.y == pytest.approx(3 * (329.5 - z), abs=3)
        assert abs(tag.x - 4 * (43.5 - x)) == pytest.approx(4 * radius, abs=4)


def test_the_thumbnail_shows_lesions_that_the_planes_miss(lesions):
    picture = np.asarray(Picture.open(io.BytesIO(thumbnail(lesions.result, 330)))).astype(int)
    orange_rows = (picture[..., 0] - picture[..., 2] > 50)[:, -58:].any(axis=1)
    assert ndimage.label(orange_rows)[1] == len(LESIONS)


def test_a_box_shows_on_its_slices_and_a_diameter_on_its_own():
    box, diameter = (
        Span("box", 1, ((30, 22, 21), (41, 33, 32))),
        Span("diameter", 2, ((13, 24, 19), (47, 24, 19))),
    )
    overview = Overview(with_spans(lesion_in_organ(), box, diameter))
    drawn = {at: dict(selection.section_at(overview, overview.planes[0], at).spans) for at in range(40)}
    assert [at for at in drawn if 1 in drawn[at]] == list(range(21, 33))
    assert [at for at in drawn if 2 in drawn[at]] == [19]
    # The patient's right and front, where the indices end, are at the picture's top left.
    assert [*drawn[21][1].min(0), *drawn[21][1].max(0)] == [60 - 42, 48 - 34, 60 - 30, 48 - 22]
    assert drawn[19][2].tolist() == [[46.5, 23.5], [12.5, 23.5]]
    assert 19 in selection.shown_slices(overview, 2)
    assert "Seeds and prompts" in render_report(overview.result)
    figure = plot(overview.result)
    pyplot.close(figure)
    assert [line.get_linestyle() for line in figure.axes[0].lines].count("--") == 1
    assert {"1", "2"} <= {text.get_text() for text in figure.axes[0].texts}
