"""What every method is: a frozen dataclass of settings that can run on a problem."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from isofront.problem import Problem
from isofront.segmentation import Segmentation, Step
from isofront.settings import check_settings

Run: TypeAlias = Generator[Step, None, Segmentation]


@dataclass(frozen=True)
class Model(ABC):
    """A method and its settings. Declare each field with `isofront.settings.setting`."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        check_settings(self)

    @abstractmethod
    def run(self, problem: Problem) -> Run:
        """Yield a step after each round, and return the segmentation."""

    def correct(self, problem: Problem, previous: Segmentation, earlier: Problem) -> Run:
        """Run after the prompts changed from those of `earlier`, whose answer was `previous`.

        The set of classes may have changed too. A model may reuse `previous`, but not alter it.
        """
        return self.run(problem)
