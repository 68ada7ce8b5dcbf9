"""What is open in the viewer: an image, its classes, prompts and edits, and their history. No Qt here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from isofront.api.result import Result, load_result
from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.channels import read_channels
from isofront.inputs.label_images import read_mask
from isofront.inputs.prompts import Prompts, merged
from isofront.inputs.seeds import read_seeds
from isofront.inputs.sources import open_image
from isofront.io.limits import MAX_CLASSES
from isofront.palette import SURROUNDINGS, complete_styles
from isofront.store.loading import read_record
from isofront.viewer.contrast import ShownImage, shown_images
from isofront.viewer.gestures import clicks_in, edit_of, with_gesture
from isofront.viewer.instructions import NOT_THIS, Answer, Instructions
from isofront.viewer.opening import originals_of, saved_folder
from isofront.viewer.tools import EDIT_TOOLS, Gesture, Tool

BACKGROUND = ClassStyle("Background", SURROUNDINGS)
NOT_THIS_COLOUR = (130, 120, 255)  # Grey strokes would be lost on a scan.
# Undo brings this many results back at once. It solves older ones again, to bound the memory.
KEPT_ANSWERS = 8

_Snapshot = tuple[Instructions, Answer | None]


@dataclass(eq=False)
class Document:
    """The viewer's state.

    Attributes
    ----------
    image : Image
        With every channel on its grid.
    shown : list[ShownImage]
        Its channels, as the slice views draw them.
    arguments : dict[str, Any]
        Those of `segment` but for the prompts, the classes and the method.
    answer : Answer | None
        The latest, which may be for earlier instructions.
    chosen : dict[int, ClassStyle]
        The names and colours that the user or a file gave, by class number.
    objects : set[int]
        The classes that the user has started, even if they have no prompt yet.
    folder : Path | None
        Where it was last saved, or was opened from.
    exports : tuple[str, ...]
        The further formats in that folder.
    """

    image: Image
    shown: list[ShownImage]
    arguments: dict[str, Any]
    instructions: Instructions = field(default_factory=Instructions)
    answer: Answer | None = None
    chosen: dict[int, ClassStyle] = field(default_factory=dict)
    objects: set[int] = field(default_factory=set)
    folder: Path | None = None
    exports: tuple[str, ...] = ()
    mask: Array | None = None
    _past: list[_Snapshot] = field(default_factory=list)
    _future: list[_Snapshot] = field(default_factory=list)
    _saved: object = None

    @classmethod
    def of_images(cls, images: Sequence[Image], **options: Any) -> "Document":
        """`options` are those of `segment` that say how to read an image."""
        image = read_channels(images, options.get("spacing"), options.get("channel_axis")).image
        originals = [*images] if len(images) > 1 else [image]
        if (unit := options.get("unit")) and not originals[0].unit:
            originals[0] = replace(originals[0], unit="SUV" if unit.upper() == "SUV" else unit)
        return cls(image, shown_images(image, originals), {"image": images, **options})

    @classmethod
    def open(cls, sources: Sequence[Source], **options: Any) -> "Document":
        """Open images as channels, or a saved result by its folder or its record."""
        folder = saved_folder(sources[0].path)
        if folder is None or len(sources) > 1:
            images = [open_image(each, "The image", options.get("channel_axis")) for each in sources]
            return cls.of_images(images, **options)
        result = load_result(folder)
        saved, shown = Answer.of_saved(result), shown_images(result.image, originals_of(result))
        arguments = {
            name: each for name, each in result.arguments.items() if name not in ("classes", "background")
        }
        document = cls(result.image, shown, arguments, saved.instructions, saved, dict(result.styles))
        document.mask = result.mask if "mask" in arguments else None
        document.exports = tuple(read_record(folder)["exports"])
        document.note_saved(folder, document.fingerprint)
        _ = document.background, result.foreground  # Found here, so that the window need not wait for them.
        return document

    @property
    def result(self) -> Result | None:
        return None if self.answer is None else self.answer.result

    @property
    def background(self) -> int | None:
        """The class that "not this" seeds. The tissues of an image that is wholly divided have none."""
        prompts = self.instructions.prompts
        if prompts.background:
            return prompts.background
        free = (
            max(
                NOT_THIS - 1, *prompts.labels, *self.objects, *(self.result.classes if self.result else ()), 0
            )
            + 1
        )
        if self.answer is None:
            return free
        solved = self.answer.unedited
        if seeded := max(set(solved.classes) - set(solved.foreground), default=0):
            return seeded
        return None if self.instructions.by_intensity and 0 not in solved.classes else free

    @property
    def not_this(self) -> int | None:
        """The background's number, where that only stands in for class 0."""
        return self.background if (self.background or 0) >= NOT_THIS else None

    @property
    def styles(self) -> dict[int, ClassStyle]:
        """Every class that the table lists: the objects, then the background."""
        background = self.background
        numbers = {
            *self.objects,
            *self.instructions.prompts.labels,
            *(self.result.classes if self.result else ()),
        }
        numbers = (numbers - {0, background}) or {1}
        kind = "Class" if self.instructions.by_intensity else "Object"
        given = {number: self.chosen.get(number, ClassStyle("")) for number in numbers}
        styles = complete_styles(
            numbers, {k: replace(each, name=each.name or f"{kind} {k}") for k, each in given.items()}
        )
        if background is not None:
            name = self.chosen.get(background, BACKGROUND).name or BACKGROUND.name
            own = None if background == self.not_this else self.chosen.get(background, BACKGROUND).colour
            styles[background] = ClassStyle(name, NOT_THIS_COLOUR if own in (None, SURROUNDINGS) else own)
        return styles

    @property
    def fingerprint(self) -> object:
        """It compares equal for as long as there is nothing new to save."""
        return self.instructions, self.result and self.result.model, dict(self.chosen), id(self.mask)

    @property
    def unsaved(self) -> bool:
        return (
            self.answer is not None or bool(self.instructions.prompts.labels)
        ) and self.fingerprint != self._saved

    def note_saved(self, folder: Path, fingerprint: object) -> None:
        self.folder, self._saved = folder, fingerprint

    def styled_result(self) -> Result | None:
        """The latest result, with the classes' names and colours as they are now."""
        if self.result is None:
            return None
        styles = {0: self.chosen.get(0, BACKGROUND)} | self.styles
        return replace(self.result, prepared=replace(self.result.prepared, styles=styles))

    def next_object(self, current: int) -> int:
        """A class with no prompt and no voxel yet: `current` if it is one, else a new one."""
        used = {
            self.background,
            *self.instructions.prompts.labels,
            *(self.result.classes if self.result else ()),
        }
        if current not in used:
            return current
        if len(used) >= MAX_CLASSES:
            raise InputError(f"There can be {MAX_CLASSES} classes at most. One class can hold many objects.")
        number = min(set(range(1, len(used) + 2)) - used)
        self.objects.add(number)
        return number

    def change(self, **changes: Any) -> None:
        """Change the instructions, as one step that `undo` takes back."""
        self._past.append((self.instructions, self.answer))
        self._past[:-KEPT_ANSWERS] = [(instructions, None) for instructions, _ in self._past[:-KEPT_ANSWERS]]
        self._future.clear()
        self.instructions = replace(self.instructions, **changes)
        if not self.instructions.can_be_answered:
            self.instructions, self.answer = Instructions(self.instructions.prompts), None

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def take_gesture(self, gesture: Gesture, label: int, *, all_slices: bool) -> None:
        """Add the prompt or the edit that the mouse drew for a class."""
        background = self.background
        if gesture.tool in EDIT_TOOLS:
            if label == background and gesture.tool is Tool.CUT:
                raise InputError("Choose the object to cut in the table first.")
            edit = edit_of(
                replace(gesture, negative=gesture.negative or label == background),
                label,
                all_slices=all_slices,
            )
            self.change(edits=(*self.instructions.edits, edit))
            return
        if gesture.tool is Tool.NOT_THIS or (gesture.negative and gesture.tool in (Tool.CLICK, Tool.BRUSH)):
            if background is None:
                raise InputError(
                    "No class is the background here. Choose the right class, and click with that."
                )
            label = background
        elif label == background and gesture.tool in (Tool.BOX, Tool.DIAMETER, Tool.OUTLINE):
            raise InputError(f"{gesture.tool.title} is for an object. Choose one in the table first.")
        before = self.instructions.prompts
        self._take_prompts(
            with_gesture(before, gesture, label, self.image), label if label == background else None
        )

    def take_strokes(self, seeds: Any) -> None:
        """Add label images, points or markups to the prompts that are there."""
        read = read_seeds(seeds, self.image, self.chosen)
        self.chosen |= read.styles
        self._take_prompts(merged([self.instructions.prompts, read.prompts], self.image.shape), None)

    def take_mask(self, path: Path | str) -> None:
        """No earlier result holds for another mask, so undo solves again."""
        read = read_mask(path, self.image)
        self.mask, self.arguments["mask"], self.answer = read.labels, read.sources[0], None
        for steps in (self._past, self._future):
            steps[:] = [(instructions, None) for instructions, _ in steps]

    def _take_prompts(self, prompts: Prompts, background: int | None) -> None:
        background = background or self.instructions.prompts.background
        classes = self.instructions.prompts.classes
        if (
            self.instructions.by_intensity
            and self.answer is not None
            and not self.answer.unedited.prompts.labels
        ):
            classes = len(self.answer.unedited.classes)  # So that the count holds if it is solved afresh.
        prompts = replace(
            prompts,
            background=background if background in prompts.labels else None,
            points=tuple(clicks_in(prompts, self.image)),
        )
        if not replace(prompts, classes=self.instructions.prompts.classes).same_as(self.instructions.prompts):
            self.change(prompts=replace(prompts, classes=classes))

    def _travel(self, source: list[_Snapshot], destination: list[_Snapshot]) -> None:
        if source:
            destination.append((self.instructions, self.answer))
            destination[:-KEPT_ANSWERS] = [
                (instructions, None) for instructions, _ in destination[:-KEPT_ANSWERS]
            ]
            self.instructions, self.answer = source.pop()
