"""Every question that waits for the user. Each gives nothing back if it is cancelled."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TypeVar

from qtpy.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

Choice = TypeVar("Choice")


def confirm(parent: QWidget, question: str) -> bool:
    answer = QMessageBox.question(parent, "isofront", f"<p>{escape(question)}</p>")
    return bool(answer == QMessageBox.StandardButton.Yes)


def ask_for_files(parent: QWidget, title: str, near: Path | None) -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title, str(near or ""))[0]]


def ask_for_folder(parent: QWidget, title: str, near: Path | None) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(near or ""))
    return Path(name) if name else None


def choose_one(parent: QWidget, question: str, choices: Mapping[str, Choice]) -> Choice | None:
    """A lone choice needs no question."""
    if len(choices) == 1:
        return next(iter(choices.values()))
    title, accepted = QInputDialog.getItem(parent, "isofront", question, list(choices), editable=False)
    return choices[title] if accepted else None
