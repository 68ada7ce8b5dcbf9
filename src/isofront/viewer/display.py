"""Showing one document: in the slice views, on napari's canvas and in the panel's tables."""

from typing import Any

from isofront.api.result import Result
from isofront.arrays import Array
from isofront.measure.volumes import labels_in_box, volume_unit
from isofront.palette import colour_of, complete_styles
from isofront.report.overview import Overview
from isofront.report.places import central_voxel
from isofront.viewer.controls import Controls
from isofront.viewer.document import BACKGROUND, Document
from isofront.viewer.gestures import clicks_in
from isofront.viewer.hint import least_certain_voxel
from isofront.viewer.meshes import shown_surfaces
from isofront.viewer.napari_view import NapariView
from isofront.viewer.overlay import ClassOverlay
from isofront.viewer.view_state import ViewState
from isofront.viewer.views import ViewGrid
from isofront.viewer.worker import Ticket, Worker

LABELS, OUTLINES, UNCERTAINTY = "labels", "outlines", "uncertainty"
FIRST_ADVICE = "Click inside what you want to measure.\nThe wheel {}; a right drag sets the contrast."


class Display:
    def __init__(self, viewer: Any, document: Document, controls: Controls, worker: Worker) -> None:
        self._document, self._controls, self._worker = document, controls, worker
        self.state = ViewState(document.image, document.shown, document.instructions.prompts, document.mask)
        self.napari = NapariView(viewer, document)
        self.views = ViewGrid(self.state, canvas_of(viewer))
        # A message covers napari's own status, whose coordinates are those of the turned layers.
        self._status_bar = canvas_of(viewer).window().statusBar()
        self.views.pointed.connect(lambda text: self._status_bar.showMessage(text or " "))
        self._status_bar.showMessage(" ")
        self._tickets: list[Ticket] = []
        self._shown: Result | None = None
        self._measured: Result | None = None
        controls.overlay.clear()
        controls.objects.show_objects(None)

    def close(self) -> None:
        self.drop_measuring()
        self._status_bar.clearMessage()
        self.views.release()
        self.napari.close()

    def show_instructions(self) -> None:
        """The prompts and the classes, which need no waiting."""
        document, state, controls = self._document, self.state, self._controls
        styles, result, measured = document.styles, document.result, self._measured
        state.prompts, state.ring = document.instructions.prompts, None
        state.clicks = list(clicks_in(state.prompts, document.image).values())
        state.colours = {number: colour_of(style) for number, style in styles.items()}
        state.names = {number: style.name for number, style in styles.items()}
        fresh = result is None and not state.prompts.labels
        wheel = "steps through slices" if len(state.crosshair) == 3 else "zooms"
        state.banner = FIRST_ADVICE.format(wheel) if fresh else ""
        state.changed.emit()
        objects = {number: style for number, style in styles.items() if number != document.background}
        volumes = (
            {} if measured is None else {k: each for k, each in measured.volumes.items() if k in objects}
        )
        controls.classes.show_classes(styles, volumes, volume_unit(document.image), document.not_this)
        controls.classes.show_chosen(state.label)
        controls.objects.show_styles(styles)
        controls.split.setChecked(document.instructions.split)
        self.napari.show_styles(objects)

    def show_result(self, status: str | None) -> None:
        """The outlines at once, then the tables and the surfaces. With no `status`, the messages stay."""
        result = self._shown = self._document.result
        self.drop_measuring()
        self.state.classes = (
            None if result is None else ClassOverlay.of_segmentation(result.segmentation, result.foreground)
        )
        if self._controls.progress.value() >= 0:  # Resetting it redraws the whole window at once.
            self._controls.progress.reset()
        if status is not None:
            self._controls.say(status)
        if result is None:
            self._show_measures(None, None)
            self.napari.show_surfaces({})
        else:
            named = self._document.styled_result()
            assert named is not None
            said = self._controls.last_said

            def show(labels: Array) -> None:
                self._show_measures(named, labels)
                if status is not None and self._controls.last_said is said:
                    self._controls.say(status, *named.warnings)
                self._tickets.append(
                    self._worker.start(lambda _: shown_surfaces(result), self.napari.show_surfaces)
                )

            self._tickets.append(self._worker.start(lambda _: _measure(named), show))
        self.list_overlays()
        self.show_instructions()

    def show_step(self, overlay: ClassOverlay) -> None:
        """A run without prompts shows classes before the table lists them."""
        unlisted = complete_styles(overlay.numbers)
        self.state.colours = {
            number: colour_of(each) for number, each in unlisted.items()
        } | self.state.colours
        self.state.classes = overlay
        self.state.changed.emit()

    def drop_measuring(self) -> None:
        """A new prompt need not wait for the measures of a result that it is about to replace."""
        while self._tickets:
            self._tickets.pop().stopped = True

    def list_overlays(self) -> None:
        result, overlay, styles = self._shown, self._controls.overlay, self._document.styles
        chosen = overlay.currentData()
        overlay.clear()
        overlay.addItem("Show labels", LABELS)
        overlay.addItem("Show outlines", OUTLINES)
        if result is not None:
            for number in result.classes:
                overlay.addItem(f"Fraction: {styles.get(number, BACKGROUND).name}", number)
            if result.segmentation.uncertainty is not None:
                overlay.addItem("Uncertainty", UNCERTAINTY)
        overlay.setCurrentIndex(max(overlay.findData(chosen), 0))
        self.choose_overlay()

    def choose_overlay(self) -> None:
        chosen, values = self._controls.overlay.currentData(), None
        if self._shown is not None and chosen not in (LABELS, OUTLINES):
            found = self._shown.segmentation
            values = (
                found.uncertainty
                if chosen == UNCERTAINTY
                else found.fractions[found.class_numbers.index(chosen)]
            )
        self.state.heat_map = None if values is None else (values, found.box)
        self.state.filled = chosen == LABELS
        self.state.changed.emit()

    def go_to_result(self, result: Result) -> None:
        self._worker.start(lambda _: Overview(result).centre, self.state.go_to)

    def go_to_object(self, row: int) -> int:
        """Put the crosshair in the object of a row of the table, from 1, and give its class."""
        result = self._measured
        assert result is not None
        axes = [view.plane.through for view in self.views.slices if view.plane.through is not None] or [0, 1]
        within = central_voxel(result.found_objects.ids, row, axes)
        voxel = tuple(index + side.start for index, side in zip(within, result.segmentation.box, strict=True))
        self._ring(voxel, ringed=len(voxel) == 2)  # A picture has no crosshair.
        return int(result.objects[row - 1]["label"])

    def go_to_uncertainty(self) -> None:
        if (result := self._shown) is not None:
            plane = self.views.active.plane
            self._worker.start(lambda _: least_certain_voxel(result.segmentation, plane), self._ring)

    def _ring(self, voxel: tuple[int, ...], *, ringed: bool = True) -> None:
        self.state.ring = voxel if ringed else None
        self.state.go_to(voxel)
        self.views.recentre()

    def _show_measures(self, result: Result | None, labels: Array | None) -> None:
        self._measured = result
        self._controls.objects.show_objects(result)
        self._controls.chart.show_subject(result)
        self.napari.show_labels(labels, None if result is None else result.segmentation.box)
        self.show_instructions()


def canvas_of(viewer: Any) -> Any:
    """The widget in the middle of napari's window. napari gives it no public name."""
    return viewer.window._qt_viewer


def _measure(result: Result) -> Array:
    """Make what the tables read, so that the window need not wait for it, and give the objects' labels."""
    _ = result.volumes, result.objects, result.warnings
    labels = labels_in_box(result.segmentation)
    for number in set(result.classes) - set(result.foreground):
        labels[labels == number] = 0
    return labels
