"""Which way the view faces: the choice of plane, and the side labels, slice number and scale bar."""

from typing import Any

import numpy as np
from napari.components.overlays import TextOverlay

from isofront.arrays import Array
from isofront.report.planes import SIDES, Plane
from isofront.viewer.layout import Layout

UNMIRRORED = ("towards", "down", "right")
_PLACES = ("top_center", "bottom_center", "middle_left", "middle_right", "top_left")


class Compass:
    def __init__(self, viewer: Any, layout: Layout, scan: Any) -> None:
        self._viewer, self._layout, self._scan = viewer, layout, scan
        self._camera = viewer.scene.camera
        overlays = viewer.canvas.overlays
        for place in _PLACES:
            if f"isofront_{place}" not in overlays:
                overlays[f"isofront_{place}"] = TextOverlay(position=place, visible=True, font_size=10)
        self.labels = [overlays[f"isofront_{place}"] for place in _PLACES]
        overlays.scale_bar.visible = True
        self._camera.orientation = UNMIRRORED
        self._events = [viewer.dims.events, self._camera.events.angles, self._camera.events.orientation]
        for event in self._events:
            event.connect(self._relabel)

    def close(self) -> None:
        for event in self._events:
            event.disconnect(self._relabel)
        self._write([""] * len(_PLACES))

    @property
    def plane(self) -> Plane:
        return self._layout.plane_for(self._order)

    @property
    def _extra(self) -> int:
        """How many axes other layers have put ahead of the scan's."""
        return int(self._viewer.dims.ndim) - len(self._layout.axes)

    @property
    def _order(self) -> tuple[int, ...]:
        return tuple(axis - self._extra for axis in self._viewer.dims.order if axis >= self._extra)

    def _set_order(self, order: tuple[int, ...]) -> None:
        self._viewer.dims.order = (*range(self._extra), *(axis + self._extra for axis in order))

    def face(self, plane: Plane) -> None:
        self._viewer.dims.ndisplay = 2
        self._set_order(self._layout.order_for(plane))
        self._viewer.reset_view()
        self._relabel()

    def face_front(self) -> None:
        """Turn to 3D, seen from the front. Any other order of the axes might draw a mirror image."""
        self._set_order((0, 1, 2))
        self._viewer.dims.ndisplay = 3
        self._viewer.reset_view()
        self._camera.set_view_direction(view_direction=(0.3, 0.9, 0.3), up_direction=(-1, 0, 0))

    def go_to(self, voxel: tuple[int, ...], *, centre: bool = False) -> None:
        """Show the slices through a voxel, given by its stored index."""
        point = self._scan.data_to_world(self._layout.shown_indices(np.array(voxel)))
        self._viewer.dims.set_point(range(self._extra, self._viewer.dims.ndim), point)
        if centre:
            self._camera.center = [point[axis] for axis in self._order[-2:]]

    def _relabel(self, _: object = None) -> None:
        dims, image = self._viewer.dims, self._layout.image
        if self._extra < 0 or self._scan not in self._viewer.layers:
            self._write([""] * len(_PLACES))
            return
        sides = self._sides(*self._screen_axes()) if image.placed else [""] * 4
        title = ""
        if dims.ndisplay == 2 and (through := self.plane.through) is not None:
            axis = self._order[0]
            index = round(self._scan.world_to_data(dims.point)[axis])
            stored = index if self._layout.steps[axis] > 0 else image.shape[through] - 1 - index
            title = self.plane.title(stored, image)
        self._write([*sides, title])

    def _screen_axes(self) -> tuple[Array, Array]:
        """The directions down and right on the screen, in the shown axes."""
        unit = np.eye(len(self._order))[list(self._order[-self._viewer.dims.ndisplay :])]
        if len(unit) == 3:
            up, ahead = np.array(self._camera.up_direction), np.array(self._camera.view_direction)
            handed = 1 if self._camera.handedness == "right" else -1
            return -up @ unit, handed * np.cross(ahead, up) @ unit
        _, vertical, horizontal = self._camera.orientation
        return unit[0] * (1 if vertical == "down" else -1), unit[1] * (1 if horizontal == "right" else -1)

    def _sides(self, down: Array, right: Array) -> list[str]:
        """The letters for the top, bottom, left and right, however the user has turned the view."""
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
