"""Markdown tables, and their places in the docs."""

import argparse
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def seconds(value):
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.3g} s"


def table(header, rows):
    """Floats get three decimals."""
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def cases_and_tables(module, description, names):
    """From the command line: the folder of cases, and which of the named tables to make."""
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{module}", description=description)
    parser.add_argument("cases", help="the folder of cases; see docs/accuracy.md")
    parser.add_argument("--only", nargs="+", choices=names, default=list(names))
    args = parser.parse_args()
    return args.cases, args.only


def publish(name, text, pages):
    """Print a table, and put it between `<!-- name -->` and `<!-- end -->` in those pages that exist."""
    print(f"{name}\n\n{text}\n", flush=True)
    for page in filter(Path.exists, pages):
        between_marks = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
        page.write_text(
            re.sub(between_marks, lambda _: f"\n{text}\n\n", page.read_text("utf-8"), count=1), "utf-8"
        )
