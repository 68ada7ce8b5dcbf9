"""The layers that lie over a document's scan: its result, one map, its surfaces and the strokes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.utils import Colormap, DirectLabelColormap

from isofront.arrays import Array, Roi
from isofront.image import ClassStyle
from isofront.palette import PALETTE, colour_of, complete_styles, hex_colour
from isofront.viewer.document import Document
from isofront.viewer.layout import Layout
from isofront.viewer.scan_layers import DOCUMENT, OVERLAY

BRUSH_SIZE = 3
FILL_OPACITY = 0.3
PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")

# From clear, so that the scan shows where a map is 0, through purple and orange to yellow.
_MAP_COLOURS = Colormap(["#420a6800", "#932667", "#dd513a", "#fca50a", "#fcffa4"], name="isofront")


class Stage:
    def __init__(self, viewer: Any, document: Document) -> None:
        self._viewer, self._document = viewer, document
        self.layout = Layout.of(document.image)
        self.scans = [layer for layer in viewer.layers if layer.metadata.get(DOCUMENT) is document]
        self.surfaces: list[Any] = []
        self.map: Any = None
        self._ring: Any = None
        self._box: Roi | None = None
        self._labels = np.zeros(document.image.shape, np.uint8)
        self._hidden: int | None = None
        self._styles: Mapping[int, ClassStyle] = {}
        self._hidden_in_3d: list[Any] = []
        self.mask: Any = None
        if document.mask is not None:
            white = DirectLabelColormap(color_dict={1: "white", None: "transparent"})
            self.mask = self._add("labels", self.layout.shown(document.mask), name="Mask", colormap=white)
            self.mask.contour, self.mask.opacity, self.mask.editable = 1, 0.3, False
        self.result = self._add(
            "labels", self.layout.shown(self._labels), name="Result", opacity=FILL_OPACITY
        )
        self.result.editable = False
        self.strokes = self._add("labels", self.layout.shown(document.strokes), name="Strokes", opacity=0.9)
        self.strokes.brush_size = BRUSH_SIZE
        self.result.locked = self.strokes.locked = True

    def paint_with(self, number: int) -> None:
        self._viewer.layers.selection.active = self.strokes
        self.strokes.selected_label = number
        self.strokes.visible = True
        self.strokes.mode = "paint"

    def show_styles(self, styles: Mapping[int, ClassStyle]) -> None:
        if styles == self._styles:
            return
        self._styles = styles
        self.strokes.colormap = _colormap(styles, None)
        self.result.colormap = _colormap(styles, self._hidden)

    def show_labels(self, labels: Array | None, box: Roi, background: int | None) -> None:
        """Replace the result's layer with labels within a box, or with nothing. The background is clear."""
        if labels is not None and labels.max() > np.iinfo(self._labels.dtype).max:
            self._labels = np.zeros(self._labels.shape, np.uint32)
            self.result.data = self.layout.shown(self._labels)
        if self._box is not None:
            self._labels[self._box] = 0
        self._labels[box], self._box = 0 if labels is None else labels, box
        if background != self._hidden:
            self._hidden = background
            self.result.colormap = _colormap(self._styles, background)
        self.result.refresh()

    def show_as_outlines(self, outlines: bool) -> None:
        self.result.contour, self.result.opacity = (1, 1.0) if outlines else (0, FILL_OPACITY)

    def show_map(self, name: str, values: Array | None) -> None:
        """Show values in 0..1 in place of the result's labels. None brings the labels back."""
        if values is None and self.map is None:
            return
        self._remove([self.map])
        self.map, self.result.visible = None, values is None
        if values is not None:
            options = {"colormap": _MAP_COLOURS, "contrast_limits": (0, 1), "opacity": 0.7, "rgb": False}
            self.map = self._add("image", self.layout.shown(values), name=name, **options)
            self.map.colorbar.visible = True
            layers = self._viewer.layers
            layers.move(layers.index(self.map), layers.index(self.strokes))
            layers.selection.active = self.strokes

    def show_ring(self, voxel: tuple[int, ...] | None) -> None:
        """Mark a voxel, given by its stored index, or take the mark away."""
        self._remove([self._ring])
        self._ring = None
        if voxel is not None:
            place = self.layout.shown_indices(np.array([voxel]))
            style = {"face_color": "transparent", "border_color": "white", "size": 14, "border_width": 0.06}
            self._ring = self._add("points", place, name="Paint here", **style)
            self._viewer.layers.selection.active = self.strokes

    def show_surfaces(self, meshes: Mapping[int, tuple[Array, Array]]) -> None:
        """Show each class's vertices, as stored voxel indices, and faces."""
        first = not self.surfaces
        self._remove(self.surfaces)
        self.surfaces = []
        for number, (vertices, faces) in meshes.items():
            style = self._styles[number]
            colours = np.broadcast_to(np.divide(colour_of(style), 255), vertices.shape)
            mesh = (self.layout.shown_indices(vertices), faces)
            layer = self._add("surface", mesh, name=style.name, vertex_colors=colours, shading="smooth")
            self.surfaces.append(layer)
        if first and meshes:
            self._viewer.fit_to_view(layers=self.surfaces, margin=0.2)
        self._viewer.layers.selection.active = self.strokes

    def set_slices_visible(self, visible: bool) -> None:
        """In 3D the scan would hide the surfaces."""
        if not visible:
            flat = [*self.scans, self.mask, self.result, self.strokes, self.map, self._ring]
            self._hidden_in_3d += [layer for layer in flat if layer is not None and layer.visible]
        for layer in self._hidden_in_3d:
            layer.visible = visible
        if visible:
            self._hidden_in_3d = []

    def _add(self, kind: str, data: Any, **options: Any) -> Any:
        scan = self.scans[0]
        placement = {name: getattr(scan, name) for name in PLACEMENT}
        return getattr(self._viewer, f"add_{kind}")(data, metadata={OVERLAY: True}, **placement, **options)

    def _remove(self, layers: list[Any]) -> None:
        for layer in layers:
            if layer is not None and layer in self._viewer.layers:
                self._viewer.layers.remove(layer)


def _colormap(styles: Mapping[int, ClassStyle], hidden: int | None) -> Any:
    # A run without strokes shows classes before the table lists them.
    every = complete_styles({*styles, *range(len(PALETTE) + 1)}, styles)
    colours: dict[int | None, str] = {number: hex_colour(colour_of(style)) for number, style in every.items()}
    return DirectLabelColormap(color_dict={**colours, hidden: "transparent", 0: "transparent", None: "white"})
