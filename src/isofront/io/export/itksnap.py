"""ITK-SNAP's label description file."""

from collections.abc import Mapping
from pathlib import Path

from isofront.image import ClassStyle
from isofront.palette import colour_of


def write_label_file(path: Path, styles: Mapping[int, ClassStyle]) -> None:
    lines = [
        "# ITK-SnAP Label Description File",
        "# IDX R G B A VIS MSH LABEL",
        '0 0 0 0 0 0 0 "Clear Label"',
    ]
    for number, style in styles.items():
        red, green, blue = colour_of(style)
        name = " ".join(style.name.replace('"', "'").splitlines())  # The format cannot escape either.
        lines.append(f'{number} {red} {green} {blue} 1 1 1 "{name}"')
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
