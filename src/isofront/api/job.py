"""One run from input to folder, as ``isofront segment`` and each case of a batch make it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from isofront.api.exports import check_exports
from isofront.api.inputs import prepare
from isofront.api.run import Steps, solve
from isofront.models.base import Model


@dataclass(frozen=True)
class Job:
    """What to run and save.

    Attributes:
        inputs: The arguments of `prepare`.
        model: The method and its settings.
        contrast: As for `segment`.
        exports: Checked names of further formats.
    """

    inputs: Mapping[str, Any]
    model: Model
    contrast: str | None = None
    exports: tuple[str, ...] = ()

    def steps(self) -> Steps:
        """As `segment_steps`, but an export that cannot be made is refused before the run."""
        prepared = prepare(**self.inputs)
        check_exports(self.exports, prepared)
        return solve(prepared, self.model, contrast=self.contrast)
