"""The live table of objects. Its rows are those of ``objects.csv``, and each leads to its object."""

from collections.abc import Mapping, Sequence
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from isofront.api.result import Result
from isofront.image import ClassStyle
from isofront.measure.volumes import COLUMN_NAMES
from isofront.palette import colour_of
from isofront.report.templating import significant

NAME = 1
MOST_ROWS_IN_VIEW = 6
_Index = QModelIndex | QPersistentModelIndex


def measure_columns(result: Result) -> dict[str, str]:
    """By heading, the columns of `result.objects` to show."""
    image, units = result.image, result.prepared.channel_units
    length = "mm" if image.calibrated else result.volume_unit
    columns = {
        result.volume_unit: COLUMN_NAMES[result.volume_unit],
        f"Ø {length}": f"longest_diameter_{length}",
    }
    if "SUV" in units:
        suffix = f"_{units.index('SUV') + 1}" if units.index("SUV") else ""
        return columns | {"SUVmax": f"max{suffix}", "SUVmean": f"mean{suffix}"}
    return columns | {f"Mean {units[0]}".strip(): "mean"}


class ObjectRows(QAbstractTableModel):
    """A model, because a picture of cells has thousands."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Mapping[str, Any]] = ()
        self.columns: Mapping[str, str] = {}
        self.styles: Mapping[int, ClassStyle] = {}

    def rowCount(self, _: _Index | None = None) -> int:  # noqa: N802
        return len(self.rows)

    def columnCount(self, _: _Index | None = None) -> int:  # noqa: N802
        return NAME + 1 + len(self.columns)

    def headerData(self, section: int, way: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:  # noqa: N802
        shown = role == Qt.ItemDataRole.DisplayRole and way == Qt.Orientation.Horizontal
        return ["#", "Class", *self.columns][section] if shown else None

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row, column = self.rows[index.row()], index.column()
        style = self.styles.get(row["label"], ClassStyle(row["name"]))
        if role == Qt.ItemDataRole.DisplayRole:
            return [
                str(index.row() + 1),
                style.name,
                *(significant(row[each]) for each in self.columns.values()),
            ][column]
        if role == Qt.ItemDataRole.ForegroundRole and column == NAME:
            return QColor(*colour_of(style))
        if role == Qt.ItemDataRole.TextAlignmentRole and column != NAME:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None


class ObjectTable(QTableView):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.rows = ObjectRows()
        self.setModel(self.rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(False)
        self.setToolTip("Each connected object, with its longest diameter (Ø). Click one to go to it.")
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = self.horizontalHeader()
        header.setMinimumSectionSize(20)
        header.setResizeContentsPrecision(0)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.clicked.connect(lambda index: self.chosen.emit(index.row() + 1))
        self.show_objects(None)

    def show_objects(self, result: Result | None) -> None:
        rows = self.rows
        rows.beginResetModel()
        rows.rows, rows.columns = ((), {}) if result is None else (result.objects, measure_columns(result))
        rows.endResetModel()
        body = min(len(rows.rows), MOST_ROWS_IN_VIEW) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + body + 6)
        self.setVisible(bool(rows.rows))

    def show_styles(self, styles: Mapping[int, ClassStyle]) -> None:
        self.rows.styles = styles
        self.viewport().update()
