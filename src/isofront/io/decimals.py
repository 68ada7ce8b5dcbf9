"""Tables of numbers as text, ten times as fast as Python formats them. Meshes have millions of rows."""

from collections.abc import Iterator

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel

_ROWS_AT_ONCE = 1 << 13
_WIDEST = 24  # A sign, a point, a separator and the digits of a 64-bit number.
_MINUS, _POINT, _DIGIT_0 = b"-.0"


def decimal_rows(
    table: Array, decimals: int, separator: str, *, start: str = "", end: str = "\n"
) -> Iterator[bytes]:
    """Pieces of ASCII text, with the numbers rounded to so many decimals and without trailing zeros.

    `separator` and `end` are one character each. The numbers must be finite, and have at most 18 figures.

    Examples
    --------
    >>> b"".join(decimal_rows(np.array([[1, -0.256], [20.5, 0]]), 2, " ", start="v "))
    b'v 1 -0.26\\nv 20.5 0\\n'
    """
    prefix = np.array(list(start.encode()), np.uint8)
    for first in range(0, len(table), _ROWS_AT_ONCE):
        scaled = np.multiply(table[first : first + _ROWS_AT_ONCE], 10.0**decimals, dtype=float, order="C")
        text = np.empty(scaled.size * (_WIDEST + decimals) + len(scaled) * prefix.size, np.uint8)
        begin = _spell(np.rint(scaled, out=scaled), decimals, prefix, ord(separator), ord(end), text)
        yield text[begin:].tobytes()


@kernel
def _spell(scaled: Array, decimals: int, prefix: Array, separator: int, end: int, text: Array) -> int:
    """Fill `text` from its end, since digits come last first, and return where it begins."""
    at, one, ten, unit = np.uint64(text.size), np.uint64(1), np.uint64(10), np.uint64(10**decimals)
    for row in range(len(scaled) - 1, -1, -1):
        for column in range(scaled.shape[1] - 1, -1, -1):
            at -= one
            text[at] = end if column == scaled.shape[1] - 1 else separator
            whole, part = divmod(np.uint64(abs(scaled[row, column])), unit)
            if part:
                shown = False
                for _ in range(decimals):
                    shown |= bool(part % ten)
                    text[at - one] = _DIGIT_0 + np.uint8(part % ten)
                    at, part = at - np.uint64(shown), part // ten
                at -= one
                text[at] = _POINT
            while True:
                at -= one
                text[at] = _DIGIT_0 + np.uint8(whole % ten)
                whole //= ten
                if not whole:
                    break
            text[at - one] = _MINUS
            at -= np.uint64(scaled[row, column] < 0)
        for letter in range(prefix.size - 1, -1, -1):
            at -= one
            text[at] = prefix[letter]
    return int(at)
