"""The images that the slice views draw, each at its own resolution and with its own window and level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array, whole_box
from isofront.image import Image
from isofront.report.greyscale import is_colour, sampled, value_range
from isofront.report.planes import Plane

# Level and width in HU.
CT_PRESETS = {
    "Soft tissue": (40, 400),
    "Lung": (-600, 1500),
    "Bone": (400, 1800),
    "Liver": (60, 160),
    "Brain": (40, 80),
}
LEAST_TOP_SUV = 5.0
MOST_SAMPLES_ACROSS = 1024


@dataclass(eq=False)
class ShownImage:
    """One channel, or one colour picture.

    Attributes
    ----------
    values : Array
        On the grid that is segmented, unless `to_own` is given. A colour picture's RGB comes last.
    modality : str
        "CT", "PT" or "".
    automatic : tuple[float, float]
        The values that are shown as black and as white, judged from the values alone.
    window : tuple[float, float]
        Those that are now.
    to_own : Array | None
        For an image with finer voxels, the 4×4 matrix from an index of the segmented grid to its own.
    """

    name: str
    values: Array
    unit: str
    modality: str
    automatic: tuple[float, float]
    window: tuple[float, float]
    to_own: Array | None = None

    @classmethod
    def of(cls, name: str, values: Array, original: Image, to_own: Array | None = None) -> "ShownImage":
        if is_colour(original):
            return cls(name, values, "", "", (0, 255), (0, 255))
        sample = values[sampled(whole_box(values.shape))]
        automatic, unit = value_range(sample, 0.5), original.unit
        if original.modality == "PT" or unit in ("SUV", "Bq/mL"):
            automatic = 0, max(value_range(sample, 0.05)[1], LEAST_TOP_SUV if unit == "SUV" else 1e-9)
            return cls(name, values, unit, "PT", automatic, automatic, to_own)
        if original.modality == "CT" or unit == "HU" or (not unit and _looks_like_ct(sample)):
            soft = window_of(*CT_PRESETS["Soft tissue"])
            is_black = not np.any(sample > soft[0])  # As a crop that holds only lung would be.
            return cls(name, values, unit or "HU", "CT", automatic, automatic if is_black else soft, to_own)
        return cls(name, values, unit, "", automatic, automatic, to_own)

    @property
    def presets(self) -> dict[str, tuple[float, float]]:
        named = {name: window_of(*each) for name, each in CT_PRESETS.items()} if self.modality == "CT" else {}
        return {**named, "Automatic": self.automatic}

    def drag_window(self, right: float, down: float) -> None:
        """Widen the window to the right and raise its level downwards, by shares of a view's size."""
        low, high = self.window
        width = max((high - low) * math.exp(3 * right), 1e-4 * (self.automatic[1] - self.automatic[0]))
        if self.modality == "PT":  # Uptake is read from zero, so only the top moves.
            self.window = low, low + width * math.exp(3 * down)
        else:
            self.window = window_of((low + high) / 2 + 2 * down * width, width)

    def slice_at(self, plane: Plane, index: int, shape: tuple[int, ...]) -> Array:
        """A slice of the segmented grid, whose shape is `shape`, by `plane.down` and `plane.across`.

        An image with finer voxels gives several samples a voxel, and NaN beyond its own field.
        """
        if self.to_own is None:
            return flat_slice(self.values, plane, index)
        from scipy import ndimage

        axes = [plane.down, plane.across]
        sizes = np.array(shape)[axes]
        wanted = np.ceil(sizes * np.linalg.norm(self.to_own[:3, axes], axis=0) - 1e-3)
        counts = np.clip(wanted, sizes, np.maximum(sizes, MOST_SAMPLES_ACROSS)).astype(int)
        first = np.array([index, index, index, 1.0])
        first[axes] = (sizes / counts - 1) / 2
        matrix = np.column_stack([self.to_own[:3, axes] * sizes / counts, np.zeros(3)])
        samples = ndimage.affine_transform(
            self.values, matrix, (self.to_own @ first)[:3], (*counts, 1), np.float32, 1, cval=np.nan
        )
        return np.asarray(samples[..., 0])

    def levels(self, values: Array) -> Array:
        """Values as 0..255 within the window. What has no value is 0."""
        low, high = self.window
        scaled = (values.astype(np.result_type(values, np.float32)) - low) * (256 / (high - low))
        return np.asarray(np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8))

    def text_at(self, position: Sequence[float]) -> str:
        """The value of the voxel under a place in the segmented grid, with its unit."""
        own = position if self.to_own is None else (self.to_own @ [*position, 1])[:3]
        index = np.floor(np.add(own, 0.5)).astype(int)
        if np.any(index < 0) or np.any(index >= self.values.shape[: len(index)]):
            return ""
        values = np.atleast_1d(self.values[tuple(index)])
        numbers = ", ".join(f"{each:.0f}" if abs(each) >= 100 else f"{each:.3g}" for each in values)
        return f"{numbers} {self.unit}".strip() if np.isfinite(values).all() else ""


def window_of(level: float, width: float) -> tuple[float, float]:
    return level - width / 2, level + width / 2


def flat_slice(array: Array, plane: Plane, index: int) -> Array:
    """A view of one slice, by `plane.down` and `plane.across`, in the stored directions."""
    return plane.shown(array, index)[:: plane.steps[0], :: plane.steps[1]]


def shown_images(joined: Image, originals: Sequence[Image]) -> list[ShownImage]:
    """The channels of `joined`, each taken from the image that it came from where that has finer voxels."""
    if len(originals) == 1 and is_colour(joined):
        return [ShownImage.of("Colour", joined.data, joined)]
    owners = [(image, channel) for image in originals for channel in image.channels]
    shown = []
    for number, (resampled, (image, channel)) in enumerate(zip(joined.channels, owners, strict=True), 1):
        to_own = _to_finer_grid(joined, image)
        plain = Image(channel, modality=image.modality, unit=image.unit)
        shown.append(ShownImage.of(f"{number}", resampled if to_own is None else channel, plain, to_own))
        kind = {"CT": "CT", "PT": "PET"}.get(shown[-1].modality, "Channel")
        shown[-1].name = f"{kind} ({number})" if kind != "Channel" else f"{kind} {number}"
    return shown


def first_fusion(images: Sequence[ShownImage]) -> tuple[ShownImage, ShownImage | None]:
    """The image to show in grey, and the PET to show in colour over it, if there are both."""
    pet = next((each for each in images if each.modality == "PT"), None)
    grey = next((each for each in images if each.modality != "PT"), images[0])
    return grey, None if pet is grey else pet


def _to_finer_grid(grid: Image, image: Image) -> Array | None:
    if not (grid.placed and image.placed and len(grid.shape) == len(image.shape) == 3):
        return None
    matrix = np.linalg.solve(image.affine, grid.affine)
    return matrix if np.linalg.norm(matrix[:3, :3], axis=0).max() > 1.05 else None


def _looks_like_ct(sample: Array) -> bool:
    """NIfTI and NRRD files do not say. Only CT has air near −1000 and much of the rest near water's 0."""
    air, gap, water, mirrored = (np.mean(np.abs(sample - at) < 200) for at in (-900.0, -450.0, 0.0, 900.0))
    # A difference or phase image has negative values too, but they tail off as its positive ones do.
    return bool(air > 0.003 and water > 0.01 and air > min(1.5 * gap, 3 * mirrored))
