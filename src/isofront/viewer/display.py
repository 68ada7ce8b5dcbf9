"""How a document's result is shown: in which plane, as labels, a map or surfaces."""

from typing import Any

import numpy as np
from nibabel.affines import apply_affine

from isofront.api.result import Result
from isofront.arrays import Array, whole_box
from isofront.report.overview import Overview
from isofront.viewer.compass import Compass
from isofront.viewer.controls import Controls
from isofront.viewer.document import Document
from isofront.viewer.hint import most_doubtful_voxel
from isofront.viewer.jobs import Job, Jobs
from isofront.viewer.stage import Stage

IN_3D = 3  # The last of the plane buttons.
LABELS, OUTLINES, UNCERTAINTY = "labels", "outlines", "uncertainty"


class Display:
    def __init__(self, viewer: Any, document: Document, controls: Controls, jobs: Jobs) -> None:
        self._viewer, self._document, self._controls, self._jobs = viewer, document, controls, jobs
        self.stage = Stage(viewer, document)
        self.compass = Compass(viewer, self.stage.layout, self.stage.scans[0])
        self._surfacing: Job | None = None
        self._flat_plane = self.stage.layout.planes[0]
        names = [*(plane.name for plane in self.stage.layout.planes), "3D"]
        for index, button in enumerate(controls.planes.buttons()):
            button.setVisible(len(names) > 2)
            button.setText(names[index % len(names)])
        controls.overlay.clear()
        self.compass.face(self._flat_plane)
        self.compass.go_to(tuple(size // 2 for size in document.image.shape))
        viewer.dims.events.ndisplay.connect(self._follow_dimensions)
        viewer.dims.events.order.connect(self._follow_plane)
        self._follow_plane()

    def close(self) -> None:
        self._drop_surfacing()
        self._viewer.dims.events.ndisplay.disconnect(self._follow_dimensions)
        self._viewer.dims.events.order.disconnect(self._follow_plane)
        self.compass.close()

    @property
    def in_3d(self) -> bool:
        return bool(self._viewer.dims.ndisplay == 3 and len(self.stage.layout.planes) == 3)

    def choose_plane(self, index: int) -> None:
        if index == IN_3D:
            self.stage.set_slices_visible(False)  # Or napari would first make textures of whole volumes.
            self._viewer.dims.ndisplay = 3
        else:
            self._flat_plane = self.stage.layout.planes[index]
            self.compass.face(self._flat_plane)

    def show_result(self) -> None:
        self.stage.show_ring(None)
        if (result := self._document.result) is None:
            self.stage.show_labels(None, whole_box([0] * len(self._document.image.shape)), None)
        else:
            labels = result.labels
            self.stage.show_labels(
                labels[result.segmentation.box], result.segmentation.box, Overview(result).background
            )
        self.list_overlays()
        self.show_overlay()

    def list_overlays(self) -> None:
        result, overlay = self._document.result, self._controls.overlay
        chosen = overlay.currentData()
        overlay.clear()
        overlay.addItem("Show labels", LABELS)
        overlay.addItem("Show outlines", OUTLINES)
        if result is not None:
            for number in result.classes:
                overlay.addItem(f"Fraction: {self._document.styles[number].name}", number)
            if result.segmentation.uncertainty is not None:
                overlay.addItem("Uncertainty", UNCERTAINTY)
        overlay.setCurrentIndex(max(overlay.findData(chosen), 0))

    def choose_overlay(self) -> None:
        self.stage.show_as_outlines(self._controls.overlay.currentData() == OUTLINES)
        self.show_overlay()

    def show_overlay(self) -> None:
        result, overlay = self._document.result, self._controls.overlay
        if self.in_3d:
            self._show_surfaces()
        elif result is None or overlay.currentData() in (LABELS, OUTLINES):
            self.stage.show_map("", None)
        else:
            chosen = overlay.currentData()
            values = result.uncertainty if chosen == UNCERTAINTY else result.fractions[chosen]
            self.stage.show_map(overlay.currentText(), values)

    def go_to_result(self, result: Result) -> None:
        self.compass.go_to(Overview(result).centre)

    def go_to_doubt(self, result: Result) -> None:
        self._viewer.dims.ndisplay = 2
        voxel = most_doubtful_voxel(result.segmentation, self.compass.plane)
        self.compass.go_to(voxel, centre=True)
        self.stage.show_ring(voxel)

    def _drop_surfacing(self) -> None:
        if self._surfacing is not None:
            self._surfacing.stopped = True

    def _show_surfaces(self) -> None:
        self._drop_surfacing()
        if (result := self._document.result) is not None:
            self._surfacing = self._jobs.start(lambda _: _meshes(result), self.stage.show_surfaces)

    def _follow_dimensions(self, _: object = None) -> None:
        """napari has a 3D button of its own, so both act through this."""
        if len(self.stage.layout.planes) < 3:
            return
        self.stage.set_slices_visible(not self.in_3d or self._document.result is None)
        if self.in_3d:
            self.compass.face_front()
        else:
            self._drop_surfacing()
            self.stage.show_surfaces({})
            self.compass.face(self._flat_plane)
            self.stage.paint_with(self.stage.strokes.selected_label)
        self.show_overlay()
        self._follow_plane()

    def _follow_plane(self, _: object = None) -> None:
        if not self.in_3d:
            self._flat_plane = self.compass.plane
        index = IN_3D if self.in_3d else self.stage.layout.planes.index(self._flat_plane)
        self._controls.planes.buttons()[index].setChecked(True)


def _meshes(result: Result) -> dict[int, tuple[Array, Array]]:
    to_voxels = np.linalg.inv(result.image.affine)
    meshes = {number: mesh for number, mesh in result.surfaces.items() if mesh.faces.size}
    return {number: (apply_affine(to_voxels, mesh.vertices), mesh.faces) for number, mesh in meshes.items()}
