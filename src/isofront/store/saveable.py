"""What saving and exporting read from a result."""

from collections.abc import Mapping
from typing import Protocol

from isofront.arrays import Array
from isofront.edits import Edit
from isofront.inputs.prepare import Prepared
from isofront.inputs.prompts import Prompts
from isofront.measure.objects import Objects
from isofront.measure.surfaces import Mesh
from isofront.report.reportable import Reportable
from isofront.segmentation import Segmentation


class Saveable(Reportable, Protocol):
    """A finished run. `isofront.Result` is one, and describes each member."""

    @property
    def prepared(self) -> Prepared: ...

    @property
    def solution(self) -> Segmentation: ...

    @property
    def history(self) -> tuple[Prompts, ...]: ...

    @property
    def edits(self) -> tuple[Edit, ...]: ...

    @property
    def checksums(self) -> dict[tuple[str, int], str]: ...

    @property
    def split(self) -> bool: ...

    @property
    def min_volume(self) -> float: ...

    @property
    def labels(self) -> Array: ...

    @property
    def bias(self) -> Array | None: ...

    @property
    def corrected(self) -> Array | None: ...

    @property
    def found_objects(self) -> Objects: ...

    @property
    def surfaces(self) -> Mapping[int, Mesh]: ...
