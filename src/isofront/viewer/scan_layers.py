"""Between documents and napari's image layers, in both directions."""

from typing import Any

import numpy as np

from isofront.arrays import whole_box
from isofront.errors import InputError
from isofront.image import Image
from isofront.io.memory import as_image
from isofront.report.greyscale import grey_windows, is_colour
from isofront.viewer.document import Document
from isofront.viewer.layout import Layout

# The key in a scan layer's metadata that holds its document, which so outlives the panel.
DOCUMENT = "isofront"
# The key that marks a layer that napari or another plugin opened, which is never removed.
ADOPTED = "isofront adopted"
# The key that marks the layers of results.
OVERLAY = "isofront overlay"


def scan_layer_data(document: Document) -> list[tuple[Any, dict[str, Any], str]]:
    """napari's layer data for each channel. The first is on top."""
    image, layout = document.image, Layout.of(document.image)
    name = "Image" if image.source is None else image.source.path.name
    shared = {
        "scale": layout.scale,
        "axis_labels": layout.axis_names,
        "units": "mm" if image.calibrated else None,
    }
    if is_colour(image):
        options = {"name": name, "rgb": True, "metadata": {DOCUMENT: document}}
        return [(layout.shown(image.data), shared | options, "image")]
    layers = []
    for index, window in enumerate(grey_windows(image, whole_box(image.shape)).tolist()):
        options = {
            "name": f"Channel {index + 1}" if index else name,
            "rgb": False,
            "contrast_limits": window,
            "interpolation2d": "linear",
            "metadata": {DOCUMENT: document},
        }
        layers.append((layout.shown(image.channels[index]), shared | options, "image"))
    return layers[::-1]


def show_only(viewer: Any, document: Document) -> None:
    """Leave the document's scan in view with nothing over it. Layers that others opened are only hidden."""
    for layer in list(viewer.layers):
        owner = layer.metadata.get(DOCUMENT)
        if OVERLAY in layer.metadata or (owner not in (None, document) and ADOPTED not in layer.metadata):
            viewer.layers.remove(layer)
        elif owner is not None:
            layer.visible = owner is document
    if not any(layer.metadata.get(DOCUMENT) is document for layer in viewer.layers):
        for data, options, _ in scan_layer_data(document):
            viewer.add_image(data, **options)
    # napari measures in the finest unit of all its layers, and its brush misses a layer that has another.
    for layer in viewer.layers:
        if layer.metadata.get(DOCUMENT) is document and viewer.layers.units is not None:
            units = viewer.layers.units[-layer.ndim :]
            factors = [(1 * own).m_as(unit) for own, unit in zip(layer.units, units, strict=True)]
            layer.scale, layer.translate, layer.units = (
                layer.scale * factors,
                layer.translate * factors,
                units,
            )


def document_of(layer: Any) -> Document:
    """The document behind a layer, which is made now for a layer that napari or another plugin opened."""
    if DOCUMENT not in layer.metadata:
        layer.metadata.update({DOCUMENT: Document.of_images([_image_of(layer)]), ADOPTED: True})
    document: Document = layer.metadata[DOCUMENT]
    return document


def _image_of(layer: Any) -> Image:
    if layer.multiscale or layer.ndim > 3 or 1 in layer.data.shape[: layer.ndim]:
        raise InputError(f"The layer {layer.name} is not a plain 2D or 3D image. Select one that is.")
    data = np.asarray(layer.data)[..., :3] if layer.rgb else np.asarray(layer.data)
    calibrated = all(unit.is_compatible_with("mm") for unit in layer.units)
    steps = [
        (step * unit).m_as("mm") if calibrated else step
        for step, unit in zip(layer.scale, layer.units, strict=True)
    ]
    affine = np.diag([*np.abs(steps), *[1.0] * (4 - layer.ndim)])
    image = Image(data, affine, has_channels=layer.rgb, calibrated=calibrated, placed=False)
    return as_image(image, f"The layer {layer.name}")
