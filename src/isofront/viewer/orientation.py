"""The orientation labels of napari's own canvas, however the user turns it."""

from typing import Any

import numpy as np
from napari.components.overlays import TextOverlay

from isofront.arrays import Array
from isofront.report.planes import SIDES
from isofront.viewer.layout import Layout

UNMIRRORED = ("towards", "down", "right")
_PLACES = ("top_center", "bottom_center", "middle_left", "middle_right")


class OrientationLabels:
    def __init__(self, viewer: Any, layout: Layout) -> None:
        self._viewer, self._layout, self._camera = viewer, layout, viewer.scene.camera
        overlays = viewer.canvas.overlays
        for place in _PLACES:
            if f"isofront_{place}" not in overlays:
                overlays[f"isofront_{place}"] = TextOverlay(position=place, visible=True, font_size=10)
        self.labels = [overlays[f"isofront_{place}"] for place in _PLACES]
        self._camera.orientation = UNMIRRORED
        self._events = [viewer.dims.events, self._camera.events.angles, self._camera.events.orientation]
        for event in self._events:
            event.connect(self._relabel)
        self._relabel()

    def close(self) -> None:
        for event in self._events:
            event.disconnect(self._relabel)
        self._write([""] * len(_PLACES))

    def _relabel(self, _: object = None) -> None:
        dims, ndim = self._viewer.dims, len(self._layout.axes)
        known = self._layout.image.placed and dims.ndim == ndim >= dims.ndisplay
        self._write(self._sides(*self._screen_axes()) if known else [""] * len(_PLACES))

    def _screen_axes(self) -> tuple[Array, Array]:
        """The directions down and right on the screen, in the shown axes."""
        dims = self._viewer.dims
        unit = np.eye(dims.ndim)[list(dims.order[-dims.ndisplay :])]
        if len(unit) == 3:
            up, ahead = np.array(self._camera.up_direction), np.array(self._camera.view_direction)
            handed = 1 if self._camera.handedness == "right" else -1
            return -up @ unit, handed * np.cross(ahead, up) @ unit
        _, vertical, horizontal = self._camera.orientation
        return unit[0] * (1 if vertical == "down" else -1), unit[1] * (1 if horizontal == "right" else -1)

    def _sides(self, down: Array, right: Array) -> list[str]:
        """The letters for the top, bottom, left and right."""
        layout = self._layout
        in_world = layout.image.affine[:3, list(layout.axes)] * layout.steps / layout.scale
        letters = []
        for direction in (in_world @ -down, in_world @ down, in_world @ -right, in_world @ right):
            axis = int(np.abs(direction).argmax())
            letters.append(SIDES[axis][int(direction[axis] < 0)])
        return letters

    def _write(self, texts: list[str]) -> None:
        for label, text in zip(self.labels, texts, strict=True):
            label.text, label.visible = text, bool(text)
