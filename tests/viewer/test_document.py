"""Prompts, edits and undo as the window drives them, and the images as it shows them. No screen is needed."""

from dataclasses import dataclass

import dicom_files
import numpy as np
import pytest
from known_results import known_result, result_of

from isofront import phantoms
from isofront.image import Image
from isofront.models import Model
from isofront.report.planes import planes_of
from isofront.viewer.contrast import ShownImage, first_fusion
from isofront.viewer.document import KEPT_ANSWERS, Document
from isofront.viewer.instructions import NOT_THIS, answer
from isofront.viewer.meshes import simplified
from isofront.viewer.opening import sources_in
from isofront.viewer.overlay import ClassOverlay
from isofront.viewer.tools import Gesture, Tool


@pytest.fixture
def document():
    values = np.random.default_rng(0).normal(size=(40, 40, 20)).astype(np.float32)
    return Document.of_images([Image(values, np.diag([1, 1, 2, 1.0]))])


def draw(document, tool, *path, label=1, axis=2, **options):
    document.take_gesture(Gesture(tool, np.array(path, float), axis, 1.5, **options), label, all_slices=True)
    return document.instructions.prompts


def square(low, high, level=5):
    return [(low, low, level), (low, high, level), (high, high, level), (high, low, level)]


def test_a_box_is_as_deep_as_it_is_wide_until_another_view_sets_that(document):
    (box,) = draw(document, Tool.BOX, (22, 20, 9), (10, 12, 9)).spans
    assert box.ends == ((10, 12, 6), (22, 20, 12))
    (box,) = draw(document, Tool.BOX, (11, 15, 8), (21, 15, 99), axis=1).spans
    assert box.ends == ((11, 12, 8), (21, 20, 19))
    assert len(draw(document, Tool.BOX, (30, 30, 9), (35, 35, 9)).spans) == 2


def test_a_loop_replaces_the_one_that_it_overlaps_and_keeps_the_others(document):
    draw(document, Tool.OUTLINE, *square(1.5, 11.5))
    assert draw(document, Tool.OUTLINE, *square(19.5, 23.5)).numbers.size == 100 + 16
    prompts = draw(document, Tool.OUTLINE, *square(3.5, 8.5))
    assert (prompts.numbers.size, len(prompts.outlined)) == (25 + 16, 1)


def test_remove_takes_whole_prompts_that_it_touches(document):
    draw(document, Tool.BOX, (10, 10, 9), (30, 30, 9))
    draw(document, Tool.DIAMETER, (12, 14, 9), (28, 14, 9))
    draw(document, Tool.OUTLINE, *square(1.5, 6.5, level=9))
    assert draw(document, Tool.CLICK, (20, 22, 9), negative=True).background == NOT_THIS
    prompts = draw(document, Tool.REMOVE, (20, 22, 9))
    assert (prompts.labels, prompts.background, len(prompts.spans)) == ((1,), None, 2)
    assert [span.kind for span in draw(document, Tool.REMOVE, (20, 14, 9)).spans] == ["box"]
    assert draw(document, Tool.REMOVE, (20, 30, 9)).spans == ()
    prompts = draw(document, Tool.REMOVE, (4, 4, 9))
    assert (prompts.labels, prompts.outlined, document.unsaved) == ((), (), False)


def test_next_object_does_not_skip_a_class_that_is_still_empty(document):
    assert document.next_object(1) == 1
    draw(document, Tool.CLICK, (5, 5, 5))
    draw(document, Tool.NOT_THIS, (9, 9, 5))
    assert (document.next_object(1), document.next_object(2)) == (2, 2)
    assert [style.name for style in document.styles.values()] == ["Object 1", "Object 2", "Background"]


def test_strokes_saved_as_255_are_an_object_and_not_the_background(document):
    strokes = np.zeros(document.image.shape, np.uint8)
    strokes[4:8, 5, 5] = 255
    document.take_strokes(strokes)
    assert draw(document, Tool.NOT_THIS, (20, 20, 5), label=255).background == 256
    assert [style.name for style in document.styles.values()] == ["Object 255", "Background"]


@dataclass(frozen=True)
class Seeded(Model):
    """Class 1 is exactly its seeds. It counts its runs."""

    name = "seeded"
    runs = []  # noqa: RUF012

    def run(self, problem):
        self.runs.append(problem)
        yield from ()
        return known_result(
            Image(problem.channels[0]), {0: problem.seeds != 1, 1: problem.seeds == 1}
        ).segmentation


def test_edits_need_no_solving_survive_later_prompts_and_undo_restores_each_step(document):
    def step(*gesture):
        draw(document, *gesture)
        document.answer = answer(
            document.instructions, Seeded(), None, document.arguments, document.answer, None
        )
        return document.result

    Seeded.runs.clear()
    first = step(Tool.BRUSH, (5, 5, 5), (25, 5, 5))
    erased = step(Tool.ERASE, (15, 5, 5))
    assert (len(Seeded.runs), first.labels[15, 5, 5], erased.labels[15, 5, 5]) == (1, 1, 0)
    last = step(Tool.CLICK, (30, 30, 9))
    assert (len(Seeded.runs), last.labels[30, 30, 9], last.labels[15, 5, 5]) == (2, 1, 0)
    for expected in (erased, first, None):
        document.undo()
        assert document.result is expected
    document.redo()
    assert document.result is first

    for row in range(KEPT_ANSWERS + 1):
        step(Tool.CLICK, (3 * row, 30, 9))
    assert not document.can_redo
    for _ in range(KEPT_ANSWERS + 1):
        document.undo()
    assert document.result is None
    assert document.instructions.prompts.same_as(first.prompts)


def test_the_outline_on_a_slice_lies_between_voxels_where_the_edge_does():
    known = phantoms.ball((1, 1, 2))
    overlay, plane = (
        ClassOverlay.of_segmentation(result_of(known).segmentation, (1,)),
        planes_of(known.image)[0],
    )
    middle = known.image.shape[plane.through] // 2
    (loop,) = overlay.loops(plane, middle)[1]
    x, y = loop.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    assert area == pytest.approx(plane.shown(known.fractions[1], middle).sum(), rel=0.01)


def test_a_simplified_surface_keeps_its_volume():
    mesh = result_of(phantoms.ball()).surfaces[1]
    light = type(mesh)(*simplified(mesh.vertices, mesh.faces, len(mesh.faces) // 3))
    assert len(light.faces) < len(mesh.faces) / 2.5
    assert light.volume == pytest.approx(mesh.volume, rel=0.05)


@pytest.mark.parametrize(
    ("tissues", "spread", "modality"),
    [
        ((-1000, -90, 40, 500), 20, "CT"),
        ((-3024, -850, -850, 30), 40, "CT"),
        ((0, 300, 600), 30, ""),
        ((0,), 600, ""),
    ],
)
def test_a_ct_is_known_by_its_values_and_opens_on_soft_tissue(tissues, spread, modality):
    rng = np.random.default_rng(0)
    values = rng.normal(rng.choice(tissues, (30, 30, 10)), spread)
    shown = ShownImage.of("", values, Image(values))
    assert (shown.modality, shown.window == (-160, 240)) == (modality, bool(modality))


def test_a_ct_without_soft_tissue_does_not_open_black():
    lung = np.random.default_rng(0).normal(-850, 40, (20, 20, 5))
    shown = ShownImage.of("", lung, Image(lung, modality="CT"))
    assert shown.levels(lung).mean() == pytest.approx(128, abs=15)


def test_a_finer_image_is_sampled_at_its_own_resolution_on_a_turned_grid():
    coarse = np.array([[0, -4, 0, 30], [4, 0, 0, 2], [0, 0, 3, 1], [0, 0, 0, 1.0]])
    pet = Image(np.random.default_rng(0).random((6, 6, 4)), coarse, unit="SUV")
    x, y, z = np.indices((40, 40, 20))
    ct = Image(1.0 * x + 100 * y + 7 * z, modality="CT")
    grey, colour = first_fusion(Document.of_images([pet, ct]).shown)
    assert (grey.modality, colour.modality) == ("CT", "PT")
    plane = next(each for each in planes_of(pet) if each.through == 2)
    samples = grey.slice_at(plane, 2, pet.shape)
    places = np.full((3, 24, 24), 2.0)
    places[[plane.down, plane.across]] = (np.indices((24, 24)) + 0.5) / 4 - 0.5
    assert np.allclose(samples, ((places.T @ coarse[:3, :3].T + coarse[:3, 3]) @ (1, 100, 7)).T)


def test_a_folder_offers_pet_with_the_ct_of_its_frame_of_reference(tmp_path):
    values = np.ones((4, 4, 2), np.uint16)
    for number, (modality, frame) in enumerate([("PT", "1.2"), ("CT", "1.2"), ("CT", "1.3")], 1):
        series = dicom_files.slices(values, np.eye(4), modality, number, FrameOfReferenceUID=frame)
        dicom_files.save(series, tmp_path, f"S{number}")
    (pair,) = (sources for sources in sources_in(tmp_path).values() if len(sources) > 1)
    assert [(source.series, source.suv) for source in pair] == [("1", True), ("2", False)]
