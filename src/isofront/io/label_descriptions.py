"""Reading ITK-SNAP's label file: an index, R, G, B, alpha, two visibility flags and a quoted name a line."""

import re
from pathlib import Path

from isofront.errors import InputError
from isofront.image import ClassStyle
from isofront.io.formats import read_text

_LINE = re.compile(r'(\d+)\s+(\d+)\s+(\d+)\s+(\d+)\s+[\d.]+\s+[01]\s+[01]\s+(?:"(.*)"|([^"]+))')


def read_label_file(path: Path) -> dict[int, ClassStyle]:
    styles: dict[int, ClassStyle] = {}
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        parts = _LINE.fullmatch(line)
        if not parts or max(map(int, parts.group(2, 3, 4))) > 255:
            raise InputError(
                f"Line {number} of {path} is not an ITK-SNAP label: {line[:60]!r}. "
                'It should read like this: 1 255 0 0 1 1 1 "Tumour".'
            )
        style = ClassStyle(
            (parts[5] or parts[6] or "").strip(), (int(parts[2]), int(parts[3]), int(parts[4]))
        )
        if styles.setdefault(int(parts[1]), style) != style:
            raise InputError(f"Line {number} of {path} describes label {parts[1]} a second time. Remove one.")
    styles.pop(0, None)
    if not styles:
        raise InputError(f"{path} names no labels. Export the label descriptions from ITK-SNAP again.")
    return styles
