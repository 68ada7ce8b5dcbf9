"""Which cases of a study to look at first, and why."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from isofront.cohort.outcome import Outcome
from isofront.filters.intensity import SD_PER_MAD
from isofront.measure.volumes import COLUMN_NAMES
from isofront.report.templating import percentage, significant

_FEWEST = 3  # Cases, for any of them to be unusual.
_MAJORITY = 0.66
_DIFFERENT_KIND = 1e6  # A score that ranks ahead of any difference in degree.
_UNUSUAL_SIZE = 3.5  # Robust SDs, after Iglewicz and Hoaglin.
_LEAST_SPREAD = 0.05  # Of a log volume. Among near copies, a few per cent is still not worth a look.
_TIMES_MEDIAN = 2.0  # Beyond this, an uncertain share or a gap between a case's two volumes is unusual.
_LEAST_UNCERTAIN = 0.3  # The boundary voxels alone of a small, sharp object can come near to this.
_LEAST_GAP = 0.15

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


class _Finding(NamedTuple):
    """How one case compares with the study in one respect. A score over 1 makes the case an outlier."""

    name: str
    score: float
    words: str


def ranked(cases: Sequence[Outcome]) -> list[Outcome]:
    """The cases with their oddities, the most suspect first. A warning counts as much as a mild oddity."""
    findings, common = _findings(cases), common_warnings(cases)

    def urgency(case: Outcome) -> tuple[float, float]:
        scores = [each.score for each in findings[case.name]]
        flagged = sum(score for score in scores if score > 1) + len(own_warnings(case, common))
        return flagged, max(scores, default=0)

    return [
        replace(case, oddities=tuple(each.words for each in findings[case.name] if each.score > 1))
        for case in sorted(cases, key=urgency, reverse=True)
    ]


def placing_reasons(cases: Sequence[Outcome]) -> dict[str, str]:
    """By name, the comparison that decides a case's place where it has no oddity and no warning."""
    findings = _findings(cases)
    unranked = "There are too few cases like it to compare it with."
    return {case.name: findings[case.name][0].words if findings[case.name] else unranked for case in cases}


def common_warnings(cases: Sequence[Outcome]) -> dict[str, str]:
    """Warnings that every case has, but for their figures, single none out. Each maps to one example."""
    kinds = [{_without_figures(warning): warning for warning in case.warnings} for case in cases]
    if len(cases) < _FEWEST:
        return {}
    return {kind: example for kind, example in kinds[0].items() if all(kind in each for each in kinds)}


def own_warnings(case: Outcome, common: dict[str, str]) -> list[str]:
    return [warning for warning in case.warnings if _without_figures(warning) not in common]


def _findings(cases: Sequence[Outcome]) -> dict[str, list[_Finding]]:
    """By name, the highest score first."""
    found = (*_other_kinds(cases), *_sizes(cases), *_uncertainties(cases), *_volume_gaps(cases))
    by_name = defaultdict(list)
    for finding in sorted(found, key=lambda each: -each.score):
        by_name[finding.name].append(finding)
    return by_name


def _other_kinds(cases: Sequence[Outcome]) -> Iterator[_Finding]:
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
                difference = words.format(own=_listed(read(case)), usual=_listed(usual))
                yield _Finding(case.name, _DIFFERENT_KIND, difference)


def _sizes(cases: Sequence[Outcome]) -> Iterator[_Finding]:
    for number, unit, group in _by_class(cases):
        logs = np.log([max(case.volumes[number], 1e-12) for case in group])
        middle = np.median(logs)
        spread = max(SD_PER_MAD * np.median(np.abs(logs - middle)), _LEAST_SPREAD)
        for case, score in zip(group, np.abs(logs - middle) / spread / _UNUSUAL_SIZE, strict=True):
            own = f"{_row(case, number)['name']} is {significant(case.volumes[number])} {unit}"
            words = f"{own}; the study's median is {significant(math.exp(middle))}."
            yield _Finding(case.name, float(score), words)


def _uncertainties(cases: Sequence[Outcome]) -> Iterator[_Finding]:
    """Lesions differ so much in size that a leak seldom makes an outlier. It is often uncertain, though."""
    shares = {case.name: case.uncertainty for case in cases if case.uncertainty is not None}
    for name, score, median in _scored_by_median(shares, _LEAST_UNCERTAIN):
        own = f"Its uncertain part is {percentage(shares[name])} of its size"
        yield _Finding(name, score, f"{own}; the study's median is {median}.")


def _volume_gaps(cases: Sequence[Outcome]) -> Iterator[_Finding]:
    """A reader who checks the outline does not see a volume that strays from it."""
    for number, unit, group in _by_class(cases):
        rows = {case.name: _row(case, number) for case in group}
        column = COLUMN_NAMES[unit]
        pairs = {name: (row[column], row[f"{column}_by_labels"]) for name, row in rows.items()}
        gaps = {name: abs(own / counted - 1) for name, (own, counted) in pairs.items() if counted}
        for name, score, median in _scored_by_median(gaps, _LEAST_GAP):
            if score > 1:
                own, counted = map(significant, pairs[name])
                words = (
                    f"{rows[name]['name']} is {own} {unit}, but its outline holds {counted}. "
                    f"That gap is {percentage(gaps[name])}; the study's median is {median}."
                )
                yield _Finding(name, score, words)


def _scored_by_median(shares: dict[str, float], least: float) -> Iterator[tuple[str, float, str]]:
    """Each case's name and score, and the study's median in words. A share under `least` is never unusual."""
    if len(shares) >= _FEWEST:
        median = float(np.median(list(shares.values())))
        for name, share in shares.items():
            yield name, share / max(_TIMES_MEDIAN * median, least), percentage(median)


def _by_class(cases: Sequence[Outcome]) -> Iterator[tuple[int, str, list[Outcome]]]:
    """Each foreground class and unit, with the cases that have them."""
    groups: dict[tuple[int, str], list[Outcome]] = defaultdict(list)
    for case in cases:
        for number in case.volumes:
            groups[number, case.volume_unit].append(case)
    for (number, unit), group in groups.items():
        # A background's volume is mostly that of the field of view.
        if len(group) >= _FEWEST and sum(number in case.foreground for case in group) >= len(group) / 2:
            yield number, unit, group


def _row(case: Outcome, number: int) -> dict[str, Any]:
    return next(row for row in case.rows if row["label"] == number)


def _listed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _without_figures(warning: str) -> str:
    return re.sub(r"[\d.,]+", "", warning)
