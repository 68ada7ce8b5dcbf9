import threading
from dataclasses import dataclass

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


def dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


def circle(centre, radius):
    angles = np.linspace(0, 2 * np.pi, 13)
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def bright(user):
    from viewer_user import blob

    return blob(user.sees().min(-1) > 140)


def orange(picture):
    return picture[..., 0] > picture[..., 2] + 40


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
    return path, fraction > 0.5


def paint_and_segment(user):
    centre, (diameter, _) = bright(user)
    user.choose_class(0)
    user.stroke(centre + diameter * np.array([[-0.2, 0], [0.2, 0]]))
    user.choose_class(1)
    user.stroke(circle(centre, 0.8 * diameter))
    user.press(user.panel.segment_button)
    return centre, diameter


def test_open_paint_segment_correct_save_and_reopen(user, scan, tmp_path):
    path, truth = scan
    user.open(path)
    assert user.labels_on_screen() == ("APRL", "Axial, slice 7 (0–14)")
    (x, y), (width, height) = bright(user)
    assert x > user.canvas.width() / 2 + width / 4
    assert y < user.canvas.height() / 2 - width / 5
    assert width == pytest.approx(height, rel=0.08)

    user.choose_class(0, name="Tumour <b>")
    centre, diameter = paint_and_segment(user)
    first = user.document.result
    assert dice(first.labels == 1, truth) > 0.93
    assert float(user.panel.classes.item(0, 2).text()) == pytest.approx(4 / 3 * np.pi * 1.1**3, rel=0.05)
    assert np.sum(orange(user.sees())) == pytest.approx(np.pi * diameter**2 / 4, rel=0.15)

    # A stroke of background into the ball holds, and undoing or erasing it gives the ball back.
    wrong = centre + diameter * np.array([[0, 0.5], [0, 0.25]])
    for take_back in (user.viewer.layers["Strokes"].undo, lambda: erase(user, wrong)):
        user.choose_class(1)
        user.stroke(wrong)
        cut = (user.document.strokes == 2) & truth
        assert cut.any()
        assert np.all(user.document.result.labels[cut] == 2)
        take_back()
        user.wait()
        assert np.mean(user.document.result.labels[cut] == 1) > 0.8
    assert len(user.document.result.history) == 5

    strokes = user.document.strokes.copy()
    user.save(tmp_path / "out")
    saved = nib.load(tmp_path / "out/labels.nii.gz")
    assert np.allclose(saved.affine, nib.load(path).affine)
    assert np.array_equal(saved.dataobj, user.document.result.labels)
    assert dice(np.asarray(saved.dataobj) == 1, truth) > 0.93
    assert main(["rerun", str(tmp_path / "out/run.json"), "-o", str(tmp_path / "again")]) == 0
    assert np.array_equal(nib.load(tmp_path / "again/labels.nii.gz").dataobj, saved.dataobj)

    user.open(tmp_path / "out")
    assert np.array_equal(user.document.strokes, strokes)
    assert user.panel.classes.item(0, 1).text() == "Tumour <b>"
    assert [layer.name for layer in user.viewer.layers] == ["scan.nii.gz", "Result", "Strokes"]
    user.choose_class(1)
    user.stroke(wrong)
    user.save(tmp_path / "out")
    assert user.panel.status.text().startswith("Saved")
    assert np.array_equal(isofront.load_result(tmp_path / "out").seeds, user.document.strokes)


def erase(user, points):
    strokes = user.viewer.layers["Strokes"]
    strokes.mode, strokes.brush_size = "erase", 7
    user.stroke(points)


def test_planes_maps_surfaces_mixture_and_hint(user, scan):
    from viewer_user import blob

    user.open(scan[0])
    paint_and_segment(user)
    user.panel.editor.display.go_to_result(user.document.result)
    for plane, sides, side in (("Coronal", "SIRL", 1), ("Sagittal", "SIAP", -1)):
        user.face(plane)
        (x, _), (width, height) = blob(orange(user.sees()))
        assert user.labels_on_screen()[0] == sides
        assert np.sign(x - user.canvas.width() / 2) == side
        assert width == pytest.approx(height, rel=0.2)

    user.face("3D")
    (x, _), (width, height) = blob(orange(user.sees()))
    assert user.labels_on_screen() == ("SIRL", "")
    assert width == pytest.approx(height, rel=0.1)
    user.face("Axial")
    assert [(layer.name, layer.visible) for layer in user.viewer.layers][1:] == [
        ("Result", True),
        ("Strokes", True),
    ]

    user.show("Fraction: Object")
    assert user.viewer.layers["Fraction: Object"].data.sum() == pytest.approx(
        user.document.result.fractions[1].sum()
    )
    user.show("Uncertainty")
    user.press(user.panel.hint_button)
    (place,) = user.viewer.layers["Paint here"].data.astype(int)
    doubt = user.viewer.layers["Uncertainty"]
    assert doubt.world_to_data(user.viewer.dims.point) == pytest.approx(place)
    assert doubt.data[tuple(place)] > 10 * doubt.data.mean()
    assert (user.viewer.layers.selection.active.name, user.viewer.layers["Strokes"].mode) == (
        "Strokes",
        "paint",
    )

    user.panel.chart.expand(animate=False)
    assert "Fit" in [text.get_text() for text in user.panel.chart.figure.axes[0].get_legend().get_texts()]
    user.panel.chart.collapse(animate=False)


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
    paint_and_segment(user)
    shown = user.viewer.layers["Result"]
    before, result, sizes = shown.data.copy(), user.document.result, set()
    user.panel.form.show_model(Endless())
    user.press(user.panel.segment_button, wait=False)
    user.wait(until=lambda: sizes.add(np.sum(shown.data == 1)) or len(sizes) > 3)
    assert user.panel.status.text() == "Sweeping…"
    user.press(user.panel.stop_button)
    assert Endless.closed.is_set()
    assert user.document.result is result
    assert np.array_equal(shown.data, before)
    assert not user.panel.stop_button.isEnabled()
    user.panel.form.show_model(result.model)


def test_errors_are_messages_and_the_strokes_survive_them(user, scan, tmp_path, monkeypatch, caplog):
    user.open(scan[0])
    user.stroke([bright(user)[0]])
    strokes, form = user.document.strokes.copy(), user.panel.form

    form.editors["smoothness"].setText("0,5")
    user.press(user.panel.segment_button)
    assert "smoothness must be a number" in user.alert
    form.editors["smoothness"].clear()

    (tmp_path / "<i>.nii").write_bytes(b"not a scan")
    user.open(tmp_path / "<i>.nii")
    assert "&lt;i&gt;.nii" in user.panel.alert.text()

    user.save(tmp_path / "<i>.nii")
    assert "is not a folder" in user.alert

    with monkeypatch.context() as patch:
        patch.setattr(Endless, "run", lambda *_: 1 / 0)
        form.show_model(Endless())
        user.press(user.panel.segment_button)
    assert "ZeroDivisionError" in user.alert
    assert "Traceback" in caplog.text

    user.answer("confirm", False)
    user.open(scan[0])
    assert strokes.any()
    assert np.array_equal(user.document.strokes, strokes)
    form.show_model(model_class("npmm")())
    user.press(user.panel.segment_button)
    assert dice(user.document.result.labels == 1, scan[1]) > 0.9


def test_every_method_has_a_form_that_gives_back_its_settings(user):
    form = user.panel.form
    for name in reversed(METHODS):
        form.method.textActivated.emit(name)
        assert form.model() == model_class(name)()
        assert not form.advanced.isExpanded()
        for each in settings_of(model_class(name)):
            assert form.advanced.isAncestorOf(form.editors[each.name]) == each.about.advanced


def test_a_colour_picture_is_shown_as_it_is_and_segments_without_strokes(user, tmp_path):
    disc = phantoms.ball((1, 1), (50, 90), centre=(-8, -20))
    Picture.fromarray((disc.image.data[..., None] * [1, 0.9, 0.95]).astype(np.uint8)).save(tmp_path / "a.png")
    user.open(tmp_path / "a.png")
    (x, y), _ = bright(user)
    assert (x < user.canvas.width() / 2, y < user.canvas.height() / 2) == (True, True)
    assert user.labels_on_screen() == ("", "")
    user.panel.form.class_count.setValue(2)
    user.save(tmp_path / "out")
    user.panel.form.class_count.setValue(1)
    assert dice(np.asarray(Picture.open(tmp_path / "out/labels.png")) == 2, disc.labels == 1) > 0.97
    assert [style.name for style in user.document.styles.values()] == ["Class 1", "Class 2"]


def test_it_takes_up_what_napari_opens_and_strokes_and_masks_from_files(user, scan, tmp_path):
    ball = phantoms.ball((1, 2))
    user.viewer.open(scan[0], plugin="isofront")
    user.wait()
    assert user.labels_on_screen()[0] == "APRL"

    user.viewer.add_image(ball.image.data, scale=(1000, 2000), units="um")
    user.open(tmp_path, item="The selected layer")
    mask = np.ones(ball.seeds.shape, np.uint8)
    mask[:2] = 0
    for item, data in (("Strokes", ball.seeds * np.uint16(300)), ("Mask", mask)):
        nib.save(nib.Nifti1Image(data, ball.image.affine), tmp_path / f"{item}.nii")
        user.open(tmp_path / f"{item}.nii", item=item)
    user.press(user.panel.segment_button)
    result = user.document.result
    assert (result.volumes[300], result.volume_unit) == (pytest.approx(100 * np.pi, rel=0.04), "mm²")
    assert not result.labels[:2].any()
    assert user.viewer.layers["Result"].data.max() == 600


def test_the_command_opens_channels_with_their_strokes_and_mask(user, tmp_path, monkeypatch):
    ball = phantoms.ball((1, 1, 3))
    inputs = {"t1": ball.image.data, "t2": -ball.image.data, "seeds": ball.seeds, "mask": ball.labels}
    for name, data in inputs.items():
        nib.save(nib.Nifti1Image(data, ball.image.affine), tmp_path / f"{name}.nii")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DISPLAY", "already open")
    monkeypatch.setattr("isofront.viewer.window.run_window", user.panel.show_document)
    assert main(["view", "t1.nii", "t2.nii", "--seeds", "seeds.nii", "--mask", "mask.nii"]) == 0
    shown = [layer.name for layer in user.viewer.layers if layer.visible]
    assert shown == ["Channel 2", "t1.nii", "Mask", "Result", "Strokes"]
    user.panel.save(tmp_path / "out")
    user.press(user.panel.segment_button)  # A new run, as after a further stroke, does not lose the save.
    saved = isofront.load_result("out")
    assert dice(saved.labels == 1, ball.labels == 1) > 0.95
    assert [source.path.name for source in saved.prepared.sources["image"]] == ["t1.nii", "t2.nii"]


def test_the_strokes_outlive_the_panel(user, scan):
    user.open(scan[0])
    user.stroke([bright(user)[0]])
    strokes = user.document.strokes.copy()
    user.panel.parent().destroyOnClose()
    assert user.panel.editor is None
    user.panel = user.viewer.window.add_plugin_dock_widget("isofront", "Segment")[1]
    assert strokes.any()
    assert np.array_equal(user.document.strokes, strokes)
    assert [layer.name for layer in user.viewer.layers].count("Strokes") == 1
