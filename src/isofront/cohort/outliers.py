"""Which cases differ from the rest of their study, and so should be looked at first."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from isofront.cohort.outcome import Outcome
from isofront.filters.intensity import SD_PER_MAD

_FEWEST = 3  # Cases, for any of them to be unusual.
_MAJORITY = 0.66
_UNUSUAL = 3.5  # Robust SDs, after Iglewicz and Hoaglin.
_LEAST_SPREAD = 0.05  # Of a log volume. Among near copies, a few per cent is still not worth a look.
_DIFFERENT_KIND = 1e6  # Ranks ahead of any difference in size.

# Each reads something that all cases should share, and words a difference.
_KINDS: tuple[tuple[Callable[[Outcome], Hashable], str], ...] = (
    (lambda case: case.volume_unit, "Its volumes are in {own}, and most cases' in {usual}."),
    (lambda case: tuple(case.volumes), "Its classes are {own}, and most cases have {usual}."),
    (
        lambda case: tuple(row["name"] for row in case.rows),
        "Its classes are called {own}; in most cases, {usual}.",
    ),
    (
        lambda case: case.dark_to_bright,
        "From dark to bright its classes run {own}; in most cases, {usual}. The contrast may be inverted.",
    ),
    (
        lambda case: tuple(number for number in case.volumes if number not in case.foreground),
        "Its background is class {own}; in most cases, {usual}. The contrast may be inverted.",
    ),
)


def ranked(cases: Sequence[Outcome]) -> list[Outcome]:
    """The cases with their oddities: outliers first, then those with warnings, then the least typical."""
    found: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for name, score, words in (*_other_kinds(cases), *_other_sizes(cases)):
        found[name].append((score, words))
    common = common_warnings(cases)

    def urgency(case: Outcome) -> tuple[float, ...]:
        scores = [score for score, _ in found[case.name]]
        odd = sum(score for score in scores if score > _UNUSUAL)
        return odd, len(own_warnings(case, common)), len(case.warnings), max(scores, default=0)

    return [
        replace(case, oddities=tuple(words for score, words in found[case.name] if score > _UNUSUAL))
        for case in sorted(cases, key=urgency, reverse=True)
    ]


def common_warnings(cases: Sequence[Outcome]) -> dict[str, str]:
    """Warnings that every case has, but for their figures, single none out. Each maps to one example."""
    kinds = [{_without_figures(warning): warning for warning in case.warnings} for case in cases]
    if len(cases) < _FEWEST:
        return {}
    return {kind: example for kind, example in kinds[0].items() if all(kind in each for each in kinds)}


def own_warnings(case: Outcome, common: dict[str, str]) -> list[str]:
    return [warning for warning in case.warnings if _without_figures(warning) not in common]


def _other_kinds(cases: Sequence[Outcome]) -> Iterator[tuple[str, float, str]]:
    """Only a case's first difference is told, since the later ones follow from it."""
    told = set()
    for read, words in _KINDS if len(cases) >= _FEWEST else ():
        usual, count = Counter(map(read, cases)).most_common(1)[0]
        for case in cases:
            # Whether a class counts as background can turn on a few voxels, so "none" is no difference.
            if (
                count >= _MAJORITY * len(cases)
                and usual
                and read(case)
                and read(case) != usual
                and case.name not in told
            ):
                told.add(case.name)
                yield case.name, _DIFFERENT_KIND, words.format(own=_listed(read(case)), usual=_listed(usual))


def _other_sizes(cases: Sequence[Outcome]) -> Iterator[tuple[str, float, str]]:
    groups: dict[tuple[int, str], list[Outcome]] = defaultdict(list)
    for case in cases:
        for number in case.volumes:
            groups[number, case.volume_unit].append(case)
    for (number, unit), group in groups.items():
        # A background's volume is mostly that of the field of view.
        if len(group) < _FEWEST or sum(number in case.foreground for case in group) < len(group) / 2:
            continue
        logs = np.log([max(case.volumes[number], 1e-12) for case in group])
        middle = np.median(logs)
        spread = max(SD_PER_MAD * np.median(np.abs(logs - middle)), _LEAST_SPREAD)
        for case, score in zip(group, np.abs(logs - middle) / spread, strict=True):
            own = f"Class {number} is {case.volumes[number]:.4g} {unit}"
            yield case.name, float(score), f"{own}; the study's median is {math.exp(middle):.4g}."


def _listed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _without_figures(warning: str) -> str:
    return re.sub(r"[\d.,]+", "", warning)
