"""The answer that users hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isofront import report
from isofront.arrays import Array
from isofront.edits import Edit, apply_edits
from isofront.image import ClassStyle, Image
from isofront.inputs.prepare import Prepared
from isofront.inputs.prompts import Prompts
from isofront.measure import volumes
from isofront.measure.objects import Objects, find_objects, object_table
from isofront.measure.regions import background_class
from isofront.measure.surfaces import Mesh, class_surface
from isofront.models.base import Model
from isofront.models.warnings import warnings_about
from isofront.palette import complete_styles
from isofront.problem import Problem
from isofront.segmentation import MixtureFit, Segmentation
from isofront.store import fields
from isofront.store.loading import read_saved_run
from isofront.store.saving import save_result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finished segmentation, as `segment` and `load_result` return it.

    Its arrays have the image's own spatial shape. Each is made on first use, so `volumes` and `objects` stay
    cheap for a small object in a large scan.

    Attributes
    ----------
    model : Model
        The method and its settings.
    split : bool
        Whether objects that touch are listed apart.
    min_volume : float
        The volume of the smallest object that is listed, in `volume_unit`.
    edits : tuple of Edit
        The final edits that have been applied.
    prepared : Prepared
        The checked input.
    segmentation : Segmentation
        The answer within the box that was solved, with the edits.
    unedited : Segmentation or None
        That answer before the edits, if there are any.
    earlier_prompts : tuple of Prompts
        The prompts of the runs that this one corrects, in their order.
    arguments : mapping
        What `segment` was given, so that a correction need not read it again.
    checksums : dict
        The SHA-256 of the inputs that have been hashed so far, by role and position.

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1, 1))  # Its radius is 10 mm.
    >>> result = isofront.segment(phantom.image, phantom.seeds, names={1: "Ball"})
    >>> [(row["name"], round(row["volume_ml"])) for row in result.objects]
    [('Ball', 4)]
    """

    prepared: Prepared
    model: Model
    segmentation: Segmentation
    earlier_prompts: tuple[Prompts, ...] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    checksums: dict[tuple[str, int], str] = field(default_factory=dict)
    split: bool = False
    min_volume: float = 0.0
    edits: tuple[Edit, ...] = ()
    unedited: Segmentation | None = None

    @cached_property
    def labels(self) -> Array:
        """The label image: each voxel's class with the largest fraction, or 0 outside the mask."""
        return fields.whole(fields.boxed_labels(self.segmentation, self.prepared), self.prepared)

    @cached_property
    def partial(self) -> Array:
        """True where no front claims the voxel: the partial-volume region."""
        return fields.whole(fields.boxed_partial(self.segmentation, self.prepared), self.prepared)

    @cached_property
    def fractions(self) -> Mapping[int, Array]:
        """Each class's share of each voxel, by class number. They sum to 1 in the mask and are 0 outside."""
        return fields.ByClass(self.classes, partial(fields.whole_fraction, self.segmentation, self.prepared))

    @cached_property
    def level_sets(self) -> Mapping[int, Array]:
        """The signed distance in mm from each class's front, negative inside, by class number."""
        return fields.ByClass(self.classes, partial(fields.whole_level_set, self.segmentation, self.prepared))

    @cached_property
    def uncertainty(self) -> Array | None:
        """Each voxel's uncertainty, from 0 (sure) to 1 (a toss-up). None for a method that has none."""
        part = fields.boxed_uncertainty(self.segmentation, self.prepared)
        return None if part is None else fields.whole(part, self.prepared)

    @cached_property
    def bias(self) -> Array | None:
        """The bias field that multiplies the image, with any channels last. None where none was found."""
        return fields.whole_bias(self.segmentation, self.prepared)

    @cached_property
    def corrected(self) -> Array | None:
        """The image without its bias field, as float32. None where none was found."""
        if self.bias is None:
            return None
        values = self.image.data.reshape(self.bias.shape)
        return fields.without_bias(values, self.bias, self.segmentation.bias_zeros or 0)

    @cached_property
    def volumes(self) -> Mapping[int, float]:
        """Each class's volume from its fractions, in `volume_unit`, by class number."""
        return volumes.volumes_from_fractions(self.segmentation, self.image, self.mask)

    @cached_property
    def label_volumes(self) -> Mapping[int, float]:
        """Each class's volume from counting its labelled voxels, in `volume_unit`, by class number."""
        return volumes.volumes_from_labels(self.segmentation, self.image, self.mask)

    @cached_property
    def objects(self) -> list[dict[str, Any]]:
        """The rows of ``objects.csv``: each object of each foreground class, the largest first."""
        rows = object_table(self.found_objects, self.image, self.prepared.channel_units)
        return [{"label": row["label"], "name": self.styles[row["label"]].name, **row} for row in rows]

    @cached_property
    def object_labels(self) -> Array:
        """For each voxel, 0 or its object's row in `objects`, counted from 1."""
        return fields.whole(fields.boxed_objects(self.found_objects, self.prepared), self.prepared)

    @cached_property
    def found_objects(self) -> Objects:
        """The objects within the solved box."""
        return find_objects(
            self.segmentation, self.image, self.foreground, split=self.split, min_volume=self.min_volume
        )

    @cached_property
    def surfaces(self) -> Mapping[int, Mesh]:
        """A closed mesh in RAS mm for each foreground class of a 3D image, by class number."""
        numbers = self.foreground if len(self.image.shape) == 3 else ()
        return fields.ByClass(numbers, partial(class_surface, self.segmentation, self.image))

    @cached_property
    def foreground(self) -> tuple[int, ...]:
        """The numbers of the classes other than the background."""
        found = self.solution
        has_seeded_background = 0 in found.class_numbers and len(found.class_numbers) > 2
        others = {0, self._background, found.outside if has_seeded_background else 0}
        return tuple(number for number in self.classes if number not in others)

    @cached_property
    def _background(self) -> int | None:
        """An edit does not change which class it is."""
        return self.problem.background or background_class(self.solution, self.image.shape, self.mask)

    @property
    def solution(self) -> Segmentation:
        """The model's own answer, before any edits."""
        return self.unedited or self.segmentation

    @property
    def volume_unit(self) -> str:
        """The unit of volumes: "mL", "mm²" in 2D, or "voxels" or "pixels" where no spacing is known."""
        return volumes.volume_unit(self.image)

    @property
    def classes(self) -> tuple[int, ...]:
        """The class numbers, rising. Class 0, if there is one, is what belongs to no seeded class."""
        return self.segmentation.class_numbers

    @cached_property
    def styles(self) -> Mapping[int, ClassStyle]:
        """Each class's name and colour."""
        return complete_styles(self.classes, self.prepared.styles)

    @property
    def mixture(self) -> MixtureFit | None:
        """The learned densities, weights and fit error, for the mixture methods."""
        return self.segmentation.mixture

    @property
    def converged(self) -> bool:
        """Whether the run came to rest before the limit on its steps."""
        return self.segmentation.converged

    @property
    def stop_reason(self) -> str:
        """Why the run ended, as a sentence."""
        return self.segmentation.stop_reason

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that say what may be wrong with the input or the answer, and what to try."""
        found, names = self.segmentation, {number: style.name for number, style in self.styles.items()}
        about_result = warnings_about(self.problem, found, names)
        return tuple(dict.fromkeys((*self.prepared.warnings, *about_result, *found.warnings)))

    @property
    def image(self) -> Image:
        """The image, with every channel on its grid."""
        return self.prepared.image

    @property
    def problem(self) -> Problem:
        """The arrays that the model was given."""
        return self.prepared.problem

    @property
    def mask(self) -> Array | None:
        """The voxels that took part, on the grid of `image`. None means all of them."""
        return self.problem.mask

    @property
    def seeds(self) -> Array | None:
        """The voxels that strokes, points and outlines seeded, on the grid of `image`, or None."""
        return self.problem.seeds

    @property
    def prompts(self) -> Prompts:
        """All its seeds, boxes, diameters and outlines. Put it first in a list of seeds to add to them."""
        return self.prepared.prompts

    @property
    def history(self) -> tuple[Prompts, ...]:
        """The prompts of the first run, then of each correction."""
        return (*self.earlier_prompts, self.prompts)

    def edited(self, *edits: Edit) -> "Result":
        """A copy with these final edits from `isofront.edits` applied, after any that it has already."""
        if not edits:
            return self
        found = apply_edits(self.segmentation, edits, self.image, self.mask, self._background)
        return replace(self, segmentation=found, edits=(*self.edits, *edits), unedited=self.solution)

    def save(
        self, folder: str | PathLike[str], *, export: str | Iterable[str] = (), overwrite: bool = False
    ) -> Path:
        """Write the images, tables, record and report to a folder.

        Parameters
        ----------
        folder : path
            It is made if need be. Files in it that isofront did not write, or that this run read, stay.
        export : str or iterable of str
            Further formats, such as "slicer", "rtstruct", "stl" or "bids".
        overwrite : bool
            Replace an earlier result. That stays whole until the new one is.

        Returns
        -------
        Path
            The folder.
        """
        return save_result(self, Path(folder).expanduser(), export, overwrite=overwrite)

    def plot(self) -> "Figure":
        """A Matplotlib figure: three planes with their outlines, and the fitted mixture."""
        return report.plot(self)

    def _repr_html_(self) -> str:
        return report.render_summary(self)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{number}: {volume:.4g}" for number, volume in self.volumes.items())
        count = f", warnings={len(self.warnings)}" if self.warnings else ""
        return f"Result({self.model.name}, volumes={{{sizes}}} {self.volume_unit}{count})"


def load_result(folder: str | PathLike[str]) -> Result:
    """Read a saved result back whole. Its input files are not needed.

    Parameters
    ----------
    folder : path
        The result's folder, or its ``run.json``.

    Returns
    -------
    Result
        It can be measured, exported, or corrected as the `previous` of `segment`.

    Examples
    --------
    >>> import isofront, tempfile
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     saved = isofront.segment(phantom.image, phantom.seeds).save(folder)
    ...     isofront.load_result(saved).foreground
    (1,)
    """
    run = read_saved_run(folder)
    prepared, problem = run.prepared, run.prepared.problem
    given = {role: getattr(problem, role) for role in ("mask", "start", "prior") if role in prepared.sources}
    arguments = {
        "image": prepared.image,
        **given,
        **({"classes": problem.classes} if problem.classes else {}),
    }
    result = Result(
        prepared,
        run.model,
        run.solution,
        run.earlier_prompts,
        arguments,
        run.checksums,
        run.split,
        run.min_volume,
    )
    return result.edited(*run.edits)
