"""The tools that make the manual: its generated tables, its pictures and its site. They are not installed."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
