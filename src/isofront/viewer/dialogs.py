"""Every question that waits for the user. Each gives nothing back if it is cancelled."""

from collections.abc import Collection, Mapping
from html import escape
from pathlib import Path
from typing import TypeVar

from qtpy.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QGridLayout,
    QInputDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QWidget,
)

Choice = TypeVar("Choice")

EXPORT_TITLES = {
    "rtstruct": "DICOM RTSTRUCT",
    "dicom-seg": "DICOM SEG",
    "slicer": "3D Slicer segmentation",
    "itksnap": "ITK-SNAP label file",
    "stl": "STL surfaces",
    "ply": "PLY surfaces",
    "obj": "OBJ surfaces",
    "contours": "Contours as CSV",
    "fast": "FSL FAST's files",
    "bids": "BIDS derivatives",
}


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


class SaveDialog(QDialog):
    """Asks for a folder, which need not exist yet, and for the exports.

    `refusals` has every export, with the reason why this image cannot give it, or "".
    """

    def __init__(
        self, parent: QWidget, folder: Path, refusals: Mapping[str, str], ticked: Collection[str]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save the result")
        self._home = folder.parent
        self.folder, browse = QLineEdit(str(folder)), QPushButton("Browse…", autoDefault=False)
        self.folder.setMinimumWidth(420)
        self.folder.setSelection(len(str(folder)) - len(folder.name), len(folder.name))
        self.exports = {name: QCheckBox(EXPORT_TITLES.get(name, name)) for name in refusals}
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel
        )
        grid = QGridLayout(self)
        grid.addWidget(QLabel("Folder. A new one is made."), 0, 0, 1, 3)
        grid.addWidget(self.folder, 1, 0, 1, 2)
        grid.addWidget(browse, 1, 2)
        grid.addWidget(
            QLabel("Labels, fractions, tables and the report are always saved. Also export:"), 2, 0, 1, 3
        )
        for place, (name, box) in enumerate(self.exports.items()):
            box.setEnabled(not refusals[name])
            box.setChecked(name in ticked and not refusals[name])
            box.setToolTip(refusals[name] and f"<p>{escape(refusals[name])}</p>")
            grid.addWidget(box, 3 + place // 2, place % 2)
        grid.addWidget(self.buttons, grid.rowCount(), 0, 1, 3)
        save = self.buttons.button(QDialogButtonBox.StandardButton.Save)
        self.folder.textChanged.connect(lambda text: save.setEnabled(bool(text.strip())))
        browse.clicked.connect(self._browse)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)

    @property
    def choice(self) -> tuple[Path, list[str]]:
        """A bare name is a folder beside the one that was offered."""
        folder = self._home / Path(self.folder.text().strip()).expanduser()
        return folder, [name for name, box in self.exports.items() if box.isChecked()]

    def _browse(self) -> None:
        if folder := ask_for_folder(self, "Choose a folder", self._home):
            self.folder.setText(str(folder))
