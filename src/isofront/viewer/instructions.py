"""What the user has asked for, and the least work that answers it. No Qt here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from isofront import phantoms
from isofront.api.result import Result
from isofront.api.run import segment
from isofront.api.solving import Progress
from isofront.edits import Edit, Merge
from isofront.inputs.coordinates import Point
from isofront.inputs.prompts import Prompts
from isofront.models.base import Model

# The class of "not this" prompts, or the lowest that it can be. It leaves 1, 2, 3... to the objects.
NOT_THIS = 255


@dataclass(frozen=True, eq=False)
class Instructions:
    """All that one step of undo takes back.

    Attributes
    ----------
    by_intensity : bool
        Whether the classes are found without prompts, which then only correct them.
    """

    prompts: Prompts = field(default_factory=Prompts)
    edits: tuple[Edit, ...] = ()
    split: bool = False
    by_intensity: bool = False

    @property
    def can_be_answered(self) -> bool:
        return self.by_intensity or bool(set(self.prompts.labels) - {self.prompts.background})


@dataclass(frozen=True, eq=False)
class Answer:
    """A result, with what it answers.

    Attributes
    ----------
    classes : int | None
        The class count that was asked for, if any.
    unedited : Result
        The method's own result, which the next prompt corrects.
    result : Result
        The same with the edits.
    """

    instructions: Instructions
    classes: int | None
    unedited: Result
    result: Result

    @classmethod
    def of_saved(cls, result: Result) -> "Answer":
        problem = result.problem
        edits = tuple(edit for edit in result.edits if edit not in _clearing(result.prompts))
        by_intensity = bool(problem.classes) or not result.prompts.labels
        instructions = Instructions(result.prompts, edits, result.split, by_intensity)
        unedited = replace(
            result, segmentation=result.unedited or result.segmentation, unedited=None, edits=()
        )
        return cls(instructions, problem.classes, unedited, result)

    def is_solved_for(self, instructions: Instructions, model: Model, classes: int | None) -> bool:
        """Whether at most the edits are out of date."""
        own = self.instructions
        return (
            instructions.prompts is own.prompts
            and instructions.by_intensity == own.by_intensity
            and model == self.result.model
            and (classes == self.classes or not own.by_intensity)
        )


def answer(
    instructions: Instructions,
    model: Model,
    classes: int | None,
    arguments: Mapping[str, Any],
    earlier: Answer | None,
    progress: Progress,
) -> Answer:
    """Solve only if the prompts or the method have changed, and then as a correction of `earlier`."""
    if earlier is not None and earlier.is_solved_for(instructions, model, classes):
        unedited, result = earlier.unedited, earlier.result
    else:
        unedited = result = _solved(instructions, model, classes, arguments, earlier, progress)
    edits = _clearing(instructions.prompts) + instructions.edits
    if edits[: len(result.edits)] != result.edits:
        result = unedited
    if new := edits[len(result.edits) :]:
        result = result.edited(*new)
    if result.split != instructions.split:
        result = replace(result, split=instructions.split)
    return Answer(instructions, classes, unedited, result)


def warm_up(ndim: int, progress: Progress) -> None:
    """Segment a tiny image, so that the first click need not wait for libraries and kernels to load."""
    disc = phantoms.ball((1.0,) * ndim)
    centre = Point(1, tuple(size // 2 for size in disc.image.shape))
    result = segment(disc.image, centre, progress=progress)
    _ = result.objects, dict(result.surfaces)


def _clearing(prompts: Prompts) -> tuple[Edit, ...]:
    """The labels have 0 around their objects, whether or not a "not this" prompt was made."""
    return (Merge(prompts.background, 0),) if prompts.background and prompts.background >= NOT_THIS else ()


def _solved(
    instructions: Instructions,
    model: Model,
    classes: int | None,
    arguments: Mapping[str, Any],
    earlier: Answer | None,
    progress: Progress,
) -> Result:
    prompts, guided = instructions.prompts, "start" in arguments or "prior" in arguments
    if earlier is not None and earlier.instructions.by_intensity != instructions.by_intensity:
        earlier = None
    if (
        earlier is not None
        and instructions.by_intensity
        and not prompts.labels
        and classes != earlier.classes
    ):
        earlier = None
    count = classes or (prompts.classes if prompts.labels else None)
    # Each new class is an object. Only among seeds that were loaded together may one be the background.
    has_only_objects = earlier is not None and earlier.unedited.segmentation.outside == 0
    return segment(
        seeds=prompts if prompts.labels else None,
        classes=count if instructions.by_intensity and not guided else None,
        background=prompts.background or (0 if has_only_objects else None),
        method=model,
        previous=None if earlier is None else earlier.unedited,
        progress=progress,
        **arguments,
    )
