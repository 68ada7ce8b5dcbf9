"""Markdown tables, and their places in the docs."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows):
    """Floats get three decimals."""
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def publish(name, text, pages):
    """Print a table, and put it between `<!-- name -->` and `<!-- end -->` in those pages that exist."""
    print(f"{name}\n\n{text}\n", flush=True)
    for page in filter(Path.exists, pages):
        between_marks = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
        page.write_text(
            re.sub(between_marks, lambda _: f"\n{text}\n\n", page.read_text("utf-8"), count=1), "utf-8"
        )
