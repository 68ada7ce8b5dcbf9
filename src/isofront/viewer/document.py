"""What is open in the viewer: an image, its strokes and classes, and the latest result. No Qt here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from isofront.api.result import Result, load_result
from isofront.api.run import segment
from isofront.api.solving import Progress
from isofront.arrays import Array, numbers_in
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.channels import read_channels
from isofront.inputs.label_images import read_mask
from isofront.inputs.prompts import Prompts
from isofront.inputs.seeds import read_seeds
from isofront.inputs.sources import open_image
from isofront.io.folder import RECORD
from isofront.io.formats import reading
from isofront.models.base import Model
from isofront.palette import complete_styles

SUGGESTED = {1: ClassStyle("Object"), 2: ClassStyle("Background")}


@dataclass(eq=False)
class Document:
    """The viewer's state.

    Attributes:
        image: With every channel on its grid.
        arguments: Those of `segment` but for the seeds, the classes and the method.
        strokes: In the image's shape and order. The brush paints into it.
        chosen: The names and colours that the user or a file gave, by class number.
        suggested: Names for the first classes, until a file or a run without strokes says what they are.
        folder: Where it was last saved, or was opened from.
    """

    image: Image
    arguments: dict[str, Any]
    strokes: Array
    chosen: dict[int, ClassStyle] = field(default_factory=dict)
    suggested: dict[int, ClassStyle] = field(default_factory=SUGGESTED.copy)
    result: Result | None = None
    folder: Path | None = None
    saved_strokes: Prompts | None = None
    mask: Array | None = None

    @classmethod
    def of_images(cls, images: Sequence[Image], **options: Any) -> "Document":
        """`options` are those of `segment` that say how to read an image."""
        image = read_channels(images, options.get("spacing"), options.get("channel_axis")).image
        return cls(image, {"image": images, **options}, np.zeros(image.shape, np.uint8))

    @classmethod
    def open(cls, sources: Sequence[Source], **options: Any) -> "Document":
        """Open images as channels, or a saved result by its folder or its record."""
        folder = saved_folder(sources[0].path)
        if folder is None or len(sources) > 1:
            images = [open_image(each, "The image", options.get("channel_axis")) for each in sources]
            return cls.of_images(images, **options)
        result = load_result(folder)
        strokes = np.zeros(result.image.shape, np.uint8) if result.seeds is None else result.seeds.copy()
        arguments = {name: value for name, value in result.arguments.items() if name != "classes"}
        document = cls(result.image, arguments, strokes, dict(result.styles), {}, result, folder)
        document.saved_strokes = document.painted()
        document.mask = result.mask if "mask" in arguments else None
        return document

    @property
    def styles(self) -> dict[int, ClassStyle]:
        """Every class that the table lists."""
        given = self.suggested | self.chosen
        return complete_styles({*given, *(() if self.result is None else self.result.classes)}, given)

    def painted(self) -> Prompts | None:
        """A copy of the strokes as they are now."""
        return Prompts.of(self.strokes) if self.strokes.any() else None

    def take_strokes(self, seeds: Any) -> None:
        """Add label images or points to the strokes that are there."""
        marks = read_seeds(seeds, self.image)
        labels = marks.prompts.painted(self.image.shape)
        if not self.strokes.any():
            self.suggested = {}
        self.strokes = np.where(labels > 0, labels, self.strokes)
        self.chosen = {number: ClassStyle("") for number in numbers_in(labels)} | self.chosen | marks.styles

    def take_mask(self, path: Path | str) -> None:
        marks = read_mask(path, self.image)
        self.mask, self.arguments["mask"] = marks.labels, marks.sources[0]

    def styled_result(self) -> Result | None:
        """The latest result, with the classes' names and colours as they are now."""
        if self.result is None:
            return None
        styles = {number: style for number, style in self.styles.items() if number in self.result.classes}
        return replace(self.result, prepared=replace(self.result.prepared, styles=styles))

    def take_result(self, result: Result) -> None:
        self.result = result
        if result.seeds is None:
            self.suggested = {}

    def segment(
        self, strokes: Prompts | None, model: Model, classes: int | None, progress: Progress
    ) -> Result:
        """Run, as a correction of the latest result where only the strokes have changed."""
        options = {"method": model, "previous": self.result, "progress": progress, **self.arguments}
        if strokes is not None:
            return segment(seeds=strokes.painted(self.image.shape), **options)
        guided = "start" in self.arguments or "prior" in self.arguments
        return segment(classes=None if guided else classes, **options)


def saved_folder(path: Path) -> Path | None:
    """The folder of the saved result that a path stands for, if any."""
    if path.name == RECORD:
        return path.parent
    return path if (path / RECORD).is_file() else None


def sources_in(folder: Path) -> dict[str, Source]:
    """What a folder offers, by description: a saved result, or its DICOM series, PET also as SUV."""
    if saved_folder(folder):
        return {"": Source(folder)}
    from isofront.io.dicom.catalogue import find_series

    sources = {}
    with reading(folder):
        for series in find_series(folder):
            modality = series.header.get("Modality", "")
            title = f"{series.description}, {series.size} (series {series.choice})"
            sources[f"{modality}: {title}"] = Source(folder, series.choice)
            if modality == "PT":
                sources[f"PT as SUV: {title}"] = Source(folder, series.choice, suv=True)
    return sources


def same_strokes(first: Prompts | None, second: Prompts | None) -> bool:
    return first is second if first is None or second is None else first.same_as(second)
