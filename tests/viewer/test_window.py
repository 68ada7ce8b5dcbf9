import threading
from dataclasses import dataclass

import dicom_files
import nibabel as nib
import numpy as np
import pytest
from PIL import Image as Picture
from scipy.spatial.transform import Rotation

import isofront
from isofront import phantoms
from isofront.arrays import whole_box
from isofront.cli import main
from isofront.models import METHODS, Model, model_class
from isofront.segmentation import Step
from isofront.settings import settings_of

pytestmark = [
    pytest.mark.xdist_group("napari"),
    pytest.mark.filterwarnings("ignore:`json_encoders` is deprecated"),  # napari's own use of pydantic.
]

SHAPE, SPACING = (96, 80, 28), np.array([1.0, 1.0, 2.0])
LESION, LOBE, NODE = (30, 36, 12), (30, 36, 18), (68, 46, 14)


def dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


def millilitres(radius):
    return 4 / 3 * np.pi * radius**3 / 1000


def ball(centre, radius):
    return radius > np.linalg.norm((np.indices(SHAPE).T - centre) * SPACING, axis=-1).T


def circle(centre, radius, axes=(0, 1)):
    angles = np.linspace(0, 2 * np.pi, 25)
    points = np.tile(np.array(centre, float), (25, 1))
    points[:, axes] += radius * np.column_stack([np.cos(angles), np.sin(angles)]) / SPACING[list(axes)]
    return points


def orange(picture):
    return picture[..., 0] > picture[..., 2] + 25


@pytest.fixture(scope="module")
def ct(tmp_path_factory):
    """A DICOM series of a body in air. It holds a bright lesion with a dark lobe on top, and a node."""
    values = np.full(SHAPE, 40.0)
    values[ball(LOBE, 7)], values[ball(LESION, 10)], values[ball(NODE, 7)] = -90, 170, 170
    values[:4] = values[-4:] = -1000
    values += np.random.default_rng(0).normal(0, 8, SHAPE)
    folder = tmp_path_factory.mktemp("ct") / "series"
    stored, affine = (values + 1100).astype(np.uint16), np.diag([*SPACING * (-1, -1, 1), 1])
    dicom_files.save(dicom_files.slices(stored, affine, "CT", RescaleSlope=1, RescaleIntercept=-1100), folder)
    return folder


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """A ball to the patient's left and front, in thick oblique slices that are stored first and flipped."""
    shape, spacing = (15, 80, 96), np.array([4, 0.8, 0.7])
    affine = np.eye(4)
    turn = Rotation.from_euler("xz", [8, -10], degrees=True).as_matrix()
    affine[:3, :3] = turn @ np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]]) * spacing
    fine = (np.indices(np.multiply(shape, (6, 1, 1))).T + 0.5) / (6, 1, 1) - np.array(shape) / 2
    inside = np.linalg.norm(fine @ affine[:3, :3].T - (-10, 8, 0), axis=-1).T < 11
    fraction = inside.reshape(15, 6, 80, 96).mean(1)
    values = 100 + 100 * fraction + np.random.default_rng(0).normal(0, 8, shape)
    path = tmp_path_factory.mktemp("scan") / "scan.nii.gz"
    nib.save(nib.Nifti1Image(values.astype(np.float32), affine), path)
    return path, fraction > 0.5, np.argwhere(fraction > 0.5).mean(axis=0)


def test_a_lesion_from_one_click_is_corrected_edited_saved_as_rtstruct_and_reopened(user, ct, tmp_path):
    from viewer_user import CTRL, SHIFT

    user.open(ct)
    assert "Click inside" in user.state.banner
    user.choose_class(0, name="Tumour <b>")
    user.draw("Axial", LESION)
    first = user.result
    assert dice(first.labels == 1, ball(LESION, 10)) > 0.9
    assert user.state.crosshair == LESION
    assert all(orange(user.colour_at(plane, np.add(LESION, (4, 4, 2)))) for plane in ("Coronal", "Sagittal"))

    user.draw("Coronal", np.add(LOBE, (0, 0, 1)))
    whole = ball(LESION, 10) | ball(LOBE, 7)
    assert dice(user.result.labels == 1, whole) > max(0.9, dice(first.labels == 1, whole) + 0.04)
    second = user.result
    user.undo()
    assert user.result is first
    user.key("z", CTRL | SHIFT)
    assert user.result is second

    user.key("x")
    user.draw("Sagittal", wrong := (30, 44, 12))
    assert (user.result.classes, user.result.labels[wrong]) == ((0, 1), 0)

    before = user.result.labels
    user.key("k")
    user.draw("Axial", (35.5, 10, 12), (60, 10, 12), (60, 60, 12), (35.5, 60, 12))
    user.key("p")
    user.draw("Axial", (14, 36, 12), (22, 36, 12))
    expected = before.copy()
    expected[36:] = 0
    expected[14:23, 35:38, 12] = 1
    # Only the brush's round ends depend on which pixel of the screen was hit.
    assert {(i, k) for i, _, k in np.argwhere(user.result.labels != expected)} <= {(13, 12), (23, 12)}
    user.panel.margin.setValue(1.5)
    user.press(user.panel.margin_button)
    result = user.result
    assert result.volumes[1] > 1.25 * expected.sum() * SPACING.prod() / 1000
    assert float(user.objects()[0]["mL"]) == pytest.approx(result.objects[0]["volume_ml"], rel=0.01)
    assert float(user.panel.classes.item(0, 2).text()) == pytest.approx(result.volumes[1], rel=0.01)

    out = tmp_path / "not yet" / "there"
    assert {"rtstruct", "dicom-seg", "slicer", "stl", "bids"} <= set(user.save(out, "rtstruct"))
    assert user.panel.status.text().startswith("Saved")
    assert isofront.compare(out / "labels.nii.gz", out / "rtstruct.dcm")[1].dice == 1
    again = isofront.rerun(out)
    assert np.array_equal(again.fractions[1], result.fractions[1])

    rows, prompts = user.objects(), user.document.instructions.prompts
    user.open(out)
    assert not user.questions
    assert np.array_equal(user.result.fractions[1], result.fractions[1])
    assert user.document.instructions.prompts.same_as(prompts)
    assert user.objects() == rows
    assert rows[0]["Class"] == "Tumour <b>"
    user.press(user.panel.clear_button)
    assert np.array_equal(user.result.labels, before)
    user.key("q")
    user.draw("Sagittal", wrong)
    assert user.document.instructions.prompts.labels == (1,)


def test_two_objects_from_a_box_and_a_diameter(user, ct):
    user.open(ct)
    user.key("r")
    user.draw("Axial", (19, 25, 12), (41, 47, 12))
    user.draw("Coronal", (19, 36, 7), (41, 36, 17))
    user.key("n")
    user.key("d")
    user.draw("Axial", (61, 46, 14), (75, 46, 14))
    box, diameter = user.document.instructions.prompts.spans
    assert (box.label, box.ends, diameter.label) == (1, ((19, 25, 7), (41, 47, 17)), 2)
    assert dice(user.result.labels == 1, ball(LESION, 10)) > 0.9
    assert dice(user.result.labels == 2, ball(NODE, 7)) > 0.9

    rows = user.objects()
    assert [row["Class"] for row in rows] == ["Object 1", "Object 2"]
    assert [float(row["mL"]) for row in rows] == pytest.approx([millilitres(10), millilitres(7)], rel=0.12)
    assert [float(row["Ø mm"]) for row in rows] == pytest.approx([20, 14], abs=2)
    user.choose_object(0)
    assert (user.state.crosshair, user.state.label) == (pytest.approx(LESION, abs=1), 1)
    assert [layer.name for layer in user.viewer.layers if layer.visible] == ["Object 1", "Object 2"]
    user.undo()
    assert len(user.objects()) == 1


def test_outlines_on_two_slices_are_filled_in_between(user, ct):
    user.open(ct)
    user.panel.follow_prompts.setChecked(False)
    user.key("o")
    for level in (-2, 2):
        user.draw("Axial", *circle(np.add(NODE, (0, 0, level)), np.sqrt(7**2 - 4**2)))
    assert user.result is None
    user.panel.follow_prompts.setChecked(True)
    user.press(user.panel.segment_button)
    assert [each.index for each in user.result.prompts.outlined] == [12, 16]
    assert dice(user.result.labels == 1, ball(NODE, 7)) > 0.85


def test_window_and_level_and_the_status_bar(user, ct):
    from viewer_user import CTRL, RIGHT

    user.open(ct)
    bar, place = user.views.bar, (50, 20, 9)
    assert (bar.preset.currentText(), bar.level.value(), bar.breadth.value()) == ("Soft tissue", 40, 400)
    value = int(user.document.image.data[place])
    assert user.point_at("Axial", place).split("   |   ") == [
        "Voxel 50,20,9",
        "RAS -50.0, -20.0, 18.0 mm",
        f"Value {value} HU",
    ]
    assert (user.view("Axial").title, user.views.sliders[0].value()) == ("Axial, slice 9 (0–27)", 9)
    assert user.colour_at("Axial", place) == pytest.approx([128] * 3, abs=15)
    user.choose(bar.preset, "Lung")
    assert user.colour_at("Axial", place) == pytest.approx([237] * 3, abs=5)
    user.draw("Axial", place, (40, 40, 9), button=RIGHT)
    assert (bar.preset.currentIndex(), bar.level.value() > -500, bar.breadth.value() < 1400) == (
        -1,
        True,
        True,
    )
    assert not user.document.can_undo

    user.turn_wheel("Axial", place, 2)
    assert user.state.crosshair[2] == 11
    before = user.view("Axial").point_of(place)
    user.turn_wheel("Axial", place, 3, CTRL)
    assert user.state.zoom > 1.5
    assert (user.view("Axial").point_of(place) - before).manhattanLength() < 0.01


def test_an_oblique_scan_is_shown_as_radiologists_do_in_linked_views(user, scan):
    from viewer_user import SHIFT, blob

    path, _, centre = scan
    user.open(path)
    user.draw("Axial", centre, modifier=SHIFT)
    assert user.state.crosshair == pytest.approx(centre, abs=0.6)
    for plane, sides, side in (("Axial", "APRL", 1), ("Coronal", "SIRL", 1), ("Sagittal", "SIAP", -1)):
        (x, _), (width, height) = blob(user.sees(plane).min(-1) > 140)
        assert "".join(user.view(plane).plane.sides) == sides
        assert np.sign(x - user.view(plane).width() / 2) == side
        assert width == pytest.approx(height, rel=0.2)

    user.view("Coronal").setFocus()
    small = user.view("Coronal").width()
    user.key("f")
    assert [view.isVisible() for view in user.views.slices] == [False, True, False]
    assert user.view("Coronal").width() > 1.8 * small
    user.key("f")

    user.key("b")
    user.draw("Sagittal", *np.add(centre, [(0, -5, 0), (0, 5, 0)]))
    assert user.result.volumes[1] == pytest.approx(millilitres(11), rel=0.1)
    _, (width, height) = blob(orange(user.sees("3D")))
    assert "".join(label.text for label in user.panel.editor.display.napari.orientation.labels) == "SIRL"
    assert width == pytest.approx(height, rel=0.12)

    user.choose(user.panel.overlay, "Fraction: Object 1")
    assert user.state.heat_map[0].sum() == pytest.approx(user.result.fractions[1].sum())
    user.choose(user.panel.overlay, "Uncertainty")
    user.press(user.panel.hint_button)
    assert user.state.ring == user.state.crosshair
    assert user.result.uncertainty[user.state.ring] > 10 * user.result.uncertainty.mean()
    user.choose(user.panel.overlay, "Show labels")

    user.panel.chart.expand(animate=False)
    assert "Fit" in [text.get_text() for text in user.panel.chart.figure.axes[0].get_legend().get_texts()]
    user.panel.chart.collapse(animate=False)


def test_pet_is_fused_over_a_ct_that_keeps_its_own_resolution(user, tmp_path):
    stripes = np.where(np.indices((96, 96, 24))[0] % 4 < 2, 240, -160).astype(np.int16)
    stripes[:, :6] = -1000
    coarse = np.diag([4.0, 4, 4, 1])
    coarse[:3, 3] = 1.5, 1.5, 1
    hot = np.linalg.norm(np.indices((24, 24, 12)).T - (12, 12, 6), axis=-1).T < 3
    uptake = 9 * hot + np.random.default_rng(0).uniform(0, 0.05, hot.shape)
    nib.save(nib.Nifti1Image(uptake.astype(np.float32), coarse), tmp_path / "pet.nii")
    nib.save(nib.Nifti1Image(stripes, np.diag([1.0, 1, 2, 1])), tmp_path / "ct.nii")
    from isofront.viewer.document import Document

    sources = [isofront.Source(tmp_path / name) for name in ("pet.nii", "ct.nii")]
    user.panel.show_document(Document.open(sources, unit="SUV"))
    for _ in range(2):  # As opened, and from the saved result.
        white, black = ((np.array([at, 70, 13]) - coarse[:3, 3]) / 4 for at in (20.5, 22.5))
        assert user.point_at("Axial", white).endswith("CT (2): 240 HU")
        assert user.colour_at("Axial", white).min() > 230 > 25 > user.colour_at("Axial", black).max()
        assert "PET (1): 9.0" in user.point_at("Axial", (12, 12, 3 + 3))
        user.draw("Axial", (12, 12, 6))
        assert float(user.objects()[0]["SUVmax"]) == pytest.approx(9, abs=0.1)
        user.save(tmp_path / "out")
        user.open(tmp_path / "out")


@dataclass(frozen=True)
class Endless(Model):
    """A front that sweeps the image for ever."""

    name = "endless"
    closed = threading.Event()

    def run(self, problem):
        try:
            for count in range(10**9):
                labels = np.where(np.indices(problem.shape)[2] > 1 + count % 90, 1, 2).astype(np.uint8)
                yield Step("sweeping", 0.5, whole_box(problem.shape), labels.copy)
        finally:
            self.closed.set()


def test_fronts_move_while_the_window_is_live_and_stop_restores_the_result(user, scan):
    user.open(scan[0])
    user.draw("Axial", scan[2])
    before, result, seen = user.sees("Axial"), user.result, []
    user.panel.form.show_model(Endless())
    user.press(user.panel.segment_button, wait=False)
    user.wait(until=lambda: seen.append(user.state.classes) or len(set(seen)) > 3)
    assert user.panel.status.text() == "Sweeping…"
    user.press(user.panel.stop_button)
    assert Endless.closed.is_set()
    assert user.result is result
    assert np.array_equal(user.sees("Axial"), before)
    assert not user.panel.stop_button.isEnabled()
    user.panel.form.show_model(result.model)


def test_errors_are_messages_and_the_prompts_survive_them(user, scan, tmp_path, monkeypatch, caplog):
    path, truth, centre = scan
    user.open(path)
    user.key("e")
    assert "Click inside an object first" in user.alert
    user.key("r")
    user.draw("Axial", centre)
    assert "Drag from one corner" in user.alert

    form = user.panel.form
    form.editors["smoothness"].setText("0,5")
    user.key("c")
    user.draw("Axial", centre)
    assert "smoothness must be a number" in user.alert
    form.editors["smoothness"].clear()
    prompts = user.document.instructions.prompts

    (tmp_path / "<i>.nii").write_bytes(b"not a scan")
    user.open(tmp_path / "<i>.nii")
    assert "&lt;i&gt;.nii" in user.panel.alert.text()

    assert "rtstruct" not in user.save(tmp_path / "<i>.nii")
    assert "is not a folder" in user.alert

    with monkeypatch.context() as patch:
        patch.setattr(Endless, "run", lambda *_: 1 / 0)
        form.show_model(Endless())
        user.press(user.panel.segment_button)
    assert "ZeroDivisionError" in user.alert
    assert "Traceback" in caplog.text
    caplog.clear()

    user.agrees = False
    user.open(path)
    assert user.document.instructions.prompts is prompts
    form.show_model(model_class("npmm")())
    user.press(user.panel.segment_button)
    assert dice(user.result.labels == 1, truth) > 0.9

    assert not user.panel.window().close()
    user.wait()
    assert "Close without saving" in user.questions[-1]
    assert user.panel.window().isVisible()


def test_every_method_has_a_form_that_gives_back_its_settings(user):
    form = user.panel.form
    for name in reversed(METHODS):
        form.method.textActivated.emit(name)
        assert form.model() == model_class(name)()
        assert not form.advanced.isExpanded()
        for each in settings_of(model_class(name)):
            assert form.advanced.isAncestorOf(form.editors[each.name]) == each.about.advanced


def test_a_colour_picture_is_shown_as_it_is_and_divided_without_prompts(user, tmp_path):
    from viewer_user import blob

    discs = (
        np.linalg.norm(np.indices((50, 90)).T[..., None, :] - [(16, 18), (16, 35), (30, 70)], axis=-1)
        .min(-1)
        .T
        < 10
    )
    grey = 60 + 140 * discs + np.random.default_rng(0).normal(0, 4, discs.shape)
    Picture.fromarray((grey[..., None] * [1, 0.9, 0.95]).astype(np.uint8)).save(tmp_path / "a.png")
    user.open(tmp_path / "a.png")
    (view,) = user.views.slices
    (x, y), _ = blob(user.sees("Image").min(-1) > 140)
    assert (x < view.width() / 2, y < view.height() / 2, view.title) == (True, True, "")
    user.panel.form.class_count.setValue(2)
    user.press(user.panel.segment_button)
    assert len(user.objects()) == 2
    user.press(user.panel.split)
    assert [float(row["pixels"]) for row in user.objects()] == pytest.approx([discs.sum() / 3] * 3, rel=0.1)

    user.key("x")
    user.draw("Image", (30, 70))
    assert "stl" not in user.save(tmp_path / "out")
    user.panel.form.class_count.setValue(1)
    labels = np.asarray(Picture.open(tmp_path / "out/labels.png"))
    assert (labels[30, 70], labels[16, 35]) == (1, 2)
    assert isofront.load_result(tmp_path / "out").split


def test_it_takes_up_what_napari_opens_and_strokes_and_masks_from_files(user, scan, tmp_path):
    disc = phantoms.ball((1, 2))
    user.viewer.open(scan[0], plugin="isofront")
    user.wait()
    assert user.view("Axial").plane.sides == tuple("APRL")

    user.viewer.add_image(disc.image.data, scale=(1000, 2000), units="um")
    user.open(tmp_path, item="The selected layer")
    mask = np.ones(disc.seeds.shape, np.uint8)
    mask[:2] = 0
    for item, data in (("Strokes", disc.seeds * np.uint16(300)), ("Mask", mask)):
        nib.save(nib.Nifti1Image(data, disc.image.affine), tmp_path / f"{item}.nii")
        user.open(tmp_path / f"{item}.nii", item=item)
    result = user.result
    assert (result.volumes[300], result.volume_unit) == (pytest.approx(100 * np.pi, rel=0.04), "mm²")
    assert not result.labels[:2].any()
    assert np.array_equal(user.viewer.layers["Result"].data == 300, result.labels == 300)


def test_the_command_opens_channels_with_their_strokes_and_mask(user, tmp_path, monkeypatch):
    known = phantoms.ball((1, 1, 3))
    inputs = {"t1": known.image.data, "t2": -known.image.data, "seeds": known.seeds, "mask": known.labels}
    for name, data in inputs.items():
        nib.save(nib.Nifti1Image(data, known.image.affine), tmp_path / f"{name}.nii")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DISPLAY", "already open")
    monkeypatch.setattr("isofront.viewer.launch.run_window", user.panel.show_document)
    assert main(["view", "t1.nii", "t2.nii", "--seeds", "seeds.nii", "--mask", "mask.nii"]) == 0
    user.save("out")
    saved = isofront.load_result("out")
    assert dice(saved.labels == 1, known.labels == 1) > 0.95
    assert [source.path.name for source in saved.prepared.sources["image"]] == ["t1.nii", "t2.nii"]


def test_the_work_outlives_the_panel(user, scan):
    user.open(scan[0])
    user.draw("Axial", scan[2])
    result = user.result
    user.panel.parent().destroyOnClose()
    assert (user.panel.editor, user.viewer.dims.ndisplay) == (None, 2)
    user.panel = user.viewer.window.add_plugin_dock_widget("isofront", "Segment")[1]
    user.wait()
    assert user.result is result
    assert [layer.name for layer in user.viewer.layers][-3:] == ["scan.nii.gz", "Result", "Object 1"]
