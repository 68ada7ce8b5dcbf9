"""Making a class number mean the same tissue in every case."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

from isofront.cohort.outcome import Facts, Numbering


def agreed_numbering(cases: Sequence[Facts]) -> list[Numbering]:
    """For each case, what makes it agree with most of the others.

    Where the count of classes was left to mean shift, all take the commonest. Where the inputs name their
    classes, a name takes the number that it most often has.
    """
    counts = Counter(sorted(case.found_count for case in cases if case.found_count))
    usual = counts.most_common(1)[0][0] if counts else None
    numbers = _usual_numbers(cases)
    return [
        Numbering(usual if case.found_count not in (None, usual) else None, _moves(case, numbers))
        for case in cases
    ]


def _usual_numbers(cases: Sequence[Facts]) -> dict[str, int]:
    """Only for names that have several numbers. One that keeps its number may be another's synonym."""
    uses = Counter(sorted(pair for case in cases for pair in _distinct(case)))
    spread = Counter(meaning for _, meaning in uses)
    numbers: dict[str, int] = {}
    for (number, meaning), _ in uses.most_common():
        if meaning not in numbers and number not in numbers.values():
            numbers[meaning] = number
    fresh = count(max((number for case in cases for number, _ in case.meanings), default=0) + 1)
    return {meaning: numbers.get(meaning) or next(fresh) for meaning in spread if spread[meaning] > 1}


def _moves(case: Facts, numbers: dict[str, int]) -> tuple[tuple[int, int], ...]:
    moves = {number: numbers[meaning] for number, meaning in _distinct(case) if meaning in numbers}
    staying = {number for number, _ in case.meanings} - moves.keys()
    fresh = (number for number in count(1) if number not in {*staying, *numbers.values()})
    moves |= {number: next(fresh) for number in sorted(staying & set(moves.values()))}
    return tuple(sorted((old, new) for old, new in moves.items() if old != new))


def _distinct(case: Facts) -> list[tuple[int, str]]:
    """A name that two classes of a case share identifies neither."""
    uses = Counter(meaning for _, meaning in case.meanings)
    return [(number, meaning) for number, meaning in case.meanings if meaning and uses[meaning] == 1]
