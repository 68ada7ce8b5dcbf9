"""What the slice views of one document share: the crosshair, the zoom, the tool and all that they draw."""

from collections.abc import Sequence

import numpy as np
from qtpy.QtCore import QObject, Signal

from isofront.arrays import Array, Roi
from isofront.image import Image
from isofront.inputs.prompts import Prompts
from isofront.measure.objects import to_world
from isofront.palette import Colour
from isofront.report.planes import Plane
from isofront.viewer.contrast import ShownImage, first_fusion
from isofront.viewer.overlay import ClassOverlay
from isofront.viewer.tools import Tool

BRUSH_WIDTH = 3


class ViewState(QObject):
    """Whoever sets an attribute then emits `changed`.

    Attributes
    ----------
    grey, colour
        The image underneath, and any that is fused over it.
    crosshair
        A voxel, by its stored index.
    zoom
        1 fits each slice into its view.
    classes
        The result to outline.
    filled
        Whether the outlines are tinted inside.
    heat_map
        Values in 0..1 within a box, which are shown in place of the tint.
    overlays_hidden
        Whether the image is shown bare.
    clicks
        The class and the voxel of each click among the prompts.
    ring
        A voxel that is marked.
    banner
        A line of advice across the first view.
    brush_width
        In the finest voxels.
    """

    changed = Signal()
    moved = Signal()
    windowed = Signal()

    def __init__(
        self, image: Image, images: Sequence[ShownImage], prompts: Prompts, mask: Array | None
    ) -> None:
        super().__init__()
        self.image, self.images, self.prompts, self.mask = image, images, prompts, mask
        self.grey, self.colour = first_fusion(images)
        self.crosshair = tuple(size // 2 for size in image.shape)
        self.zoom = 1.0
        self.classes: ClassOverlay | None = None
        self.colours: dict[int, Colour] = {}
        self.names: dict[int, str] = {}
        self.filled, self.overlays_hidden = True, False
        self.heat_map: tuple[Array, Roi] | None = None
        self.ring: tuple[int, ...] | None = None
        self.clicks: list[tuple[int, tuple[int, ...]]] = []
        self.banner = ""
        self.tool, self.label, self.brush_width = Tool.CLICK, 1, BRUSH_WIDTH

    @property
    def brush_radius(self) -> float:
        return self.brush_width / 2 * min(self.image.spacing)

    def voxel_at(self, position: Sequence[float] | Array) -> tuple[int, ...]:
        """The voxel of the image that is nearest to a place."""
        return tuple(
            np.clip(np.floor(np.add(position, 0.5)), 0, np.subtract(self.image.shape, 1)).astype(int).tolist()
        )

    def holds(self, position: Array) -> bool:
        return bool(np.all(np.abs(position - self.voxel_at(position)) <= 0.5))

    def go_to(self, position: Sequence[float] | Array) -> None:
        if (voxel := self.voxel_at(position)) != self.crosshair:
            self.crosshair = voxel
            self.moved.emit()

    def describe(self, position: Array, plane: Plane) -> str:
        """For the status bar: the place as ``--point`` takes it, each image's value there, and the class."""
        if not self.holds(position):
            return ""
        voxel = self.voxel_at(position)
        parts = [f"{'Voxel' if len(voxel) == 3 else 'Pixel'} {','.join(map(str, voxel))}"]
        if self.image.placed and self.image.calibrated:
            parts.append(
                f"RAS {', '.join(f'{at:.1f}' for at in to_world(np.array([voxel]), self.image)[0])} mm"
            )
        for image in self.images:
            if text := image.text_at(position.tolist()):
                parts.append(f"{image.name}: {text}" if len(self.images) > 1 else f"Value {text}")
        if self.classes is not None and (number := self.classes.label_at(plane, voxel)) in self.names:
            parts.append(self.names[number])
        return "   |   ".join(parts)
