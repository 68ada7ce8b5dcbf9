"""napari's own canvas and layers: the surfaces in 3D, and the scan with its labels for other plugins."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.utils import Colormap, DirectLabelColormap

from isofront.arrays import Array, Roi
from isofront.image import ClassStyle
from isofront.palette import colour_of, hex_colour
from isofront.viewer.document import Document
from isofront.viewer.layout import Layout
from isofront.viewer.meshes import ShownSurface
from isofront.viewer.orientation import OrientationLabels
from isofront.viewer.scan_layers import DOCUMENT, OVERLAY

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
ENCLOSING_OPACITY = 0.35


class NapariView:
    def __init__(self, viewer: Any, document: Document) -> None:
        self._viewer, self._layout = viewer, Layout.of(document.image)
        self._scans = [layer for layer in viewer.layers if layer.metadata.get(DOCUMENT) is document]
        self._labels = np.zeros(document.image.shape, np.uint8)
        self._box: Roi | None = None
        self._styles: Mapping[int, ClassStyle] = {}
        self._framed: Array | None = None
        self._present: set[int] = set()
        self.surfaces: dict[int, Any] = {}
        self.result = self._add("labels", self._layout.shown(self._labels), name="Result", opacity=0.3)
        self.result.editable, self.result.locked = False, True
        self.orientation = OrientationLabels(viewer, self._layout)
        viewer.dims.events.ndisplay.connect(self._follow_dimensions)
        if self._labels.ndim == 3:
            self._show_flat_layers(False)  # First, or napari would make textures of whole volumes.
            viewer.dims.order = range(viewer.dims.ndim)  # Any other order might draw a mirror image.
            viewer.dims.ndisplay = 3
            viewer.scene.camera.set_view_direction(view_direction=(0.3, 0.9, 0.3), up_direction=(-1, 0, 0))
        else:
            viewer.reset_view()

    def close(self) -> None:
        self._viewer.dims.ndisplay = 2
        self._viewer.dims.events.ndisplay.disconnect(self._follow_dimensions)
        self.orientation.close()

    def show_labels(self, labels: Array | None, box: Roi | None) -> None:
        """Put labels within a box into the layer, in place of the earlier ones."""
        if labels is not None and labels.dtype.itemsize > self._labels.dtype.itemsize:
            self._labels = np.zeros(self._labels.shape, labels.dtype)
            self.result.data = self._layout.shown(self._labels)
        if self._box is not None:
            self._labels[self._box] = 0
        if labels is not None:
            self._labels[box] = labels
        self._box = box
        self.result.refresh(extent=False)

    def show_styles(self, styles: Mapping[int, ClassStyle]) -> None:
        """Only these classes are drawn."""
        if styles != self._styles:
            self._styles = styles
            colours: dict[int | None, str] = {
                number: hex_colour(colour_of(style)) for number, style in styles.items()
            }
            self.result.colormap = DirectLabelColormap(color_dict=colours | {None: "transparent"})
            for number in self.surfaces.keys() & styles.keys():
                self.surfaces[number].name = styles[number].name
                self.surfaces[number].colormap = _plain(styles[number])

    def show_surfaces(self, surfaces: Mapping[int, ShownSurface]) -> None:
        """A class keeps its layer even while it has no surface: napari is slow to add or remove one."""
        layers = self._viewer.layers
        self.surfaces = {number: layer for number, layer in self.surfaces.items() if layer in layers}
        for number in self.surfaces.keys() & (self._present ^ surfaces.keys()):
            self.surfaces[number].visible = number in surfaces
        self._present = set(surfaces)
        for number, surface in surfaces.items():
            mesh, style = (self._layout.shown_indices(surface.vertices), surface.faces), self._styles[number]
            if number in self.surfaces:
                self.surfaces[number].data = mesh
            else:
                options = {"name": style.name, "colormap": _plain(style), "shading": "smooth"}
                self.surfaces[number] = self._add("surface", mesh, **options)
            self.surfaces[number].opacity = ENCLOSING_OPACITY if surface.encloses else 1.0
        # What is translucent has to be drawn after what it encloses.
        for number in sorted(surfaces, key=lambda number: np.ptp(surfaces[number].vertices, axis=0).prod()):
            if surfaces[number].encloses:
                layers.move(layers.index(self.surfaces[number]), len(layers))
        self._frame()

    def _frame(self) -> None:
        """The camera moves only when the surfaces' bounds have changed much."""
        shown = [self.surfaces[number] for number in self._present]
        if not shown or self._viewer.dims.ndisplay != 3:
            return
        corners = np.concatenate([layer.extent.world for layer in shown])
        bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
        if (
            self._framed is None
            or np.abs(bounds - self._framed).max() > 0.15 * np.ptp(self._framed, axis=0).max()
        ):
            self._framed = bounds
            self._viewer.fit_to_view(layers=shown, margin=0.25)

    def _follow_dimensions(self, _: object = None) -> None:
        """napari's own 2D/3D button turns its canvas into a view of the layers."""
        flat = self._viewer.dims.ndisplay == 2
        self._show_flat_layers(flat)
        for number in self._present:
            self.surfaces[number].visible = not flat

    def _show_flat_layers(self, visible: bool) -> None:
        for layer in (*self._scans, self.result):
            layer.visible = visible

    def _add(self, kind: str, data: Any, **options: Any) -> Any:
        placement = {name: getattr(self._scans[0], name) for name in PLACEMENT}
        layer = getattr(self._viewer, f"add_{kind}")(data, metadata={OVERLAY: True}, **placement, **options)
        # A selected layer would put its own keys in the status bar, and answer to them.
        self._viewer.layers.selection.clear()
        return layer


def _plain(style: ClassStyle) -> Any:
    colour = hex_colour(colour_of(style))
    return Colormap([colour, colour], name=colour)
