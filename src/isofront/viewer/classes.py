"""The table of classes: their colours, names and volumes. The tools act on the chosen row."""

from collections.abc import Mapping

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from isofront.image import ClassStyle
from isofront.palette import colour_of
from isofront.report.templating import significant

NUMBER, NAME, VOLUME = range(3)
MOST_ROWS_IN_VIEW = 4
READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


class ClassTable(QTableWidget):
    chosen = Signal(int)
    restyled = Signal(int, object)

    def __init__(self) -> None:
        super().__init__(0, 3)
        self._styles: dict[int, ClassStyle] = {}
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        # Typing belongs to the tools' keys.
        self.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("Click a class to work on it. Double-click its name or its colour to change that.")
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.cellClicked.connect(lambda row, _: self.chosen.emit(list(self._styles)[row]))
        self.cellDoubleClicked.connect(self._ask_for_colour)
        self.itemChanged.connect(self._rename)
        self.show_classes({}, {}, "")

    def show_classes(
        self,
        styles: Mapping[int, ClassStyle],
        volumes: Mapping[int, float],
        unit: str,
        not_this: int | None = None,
    ) -> None:
        """`not_this` is listed as the class 0 that it becomes."""
        self._styles = dict(styles)
        self.blockSignals(True)
        self.setHorizontalHeaderLabels(["Class", "Name", unit or "Volume"])
        self.setRowCount(len(styles))
        for row, (number, style) in enumerate(styles.items()):
            swatch = QPixmap(14, 14)
            swatch.fill(QColor(*colour_of(style)))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)
            self._cell(row, NUMBER, "0" if number == not_this else str(number)).setIcon(icon)
            self._cell(row, NAME, style.name, editable=number != not_this)
            volume = self._cell(row, VOLUME, significant(volumes[number]) if number in volumes else "")
            volume.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.blockSignals(False)
        rows = min(max(len(styles), 2), MOST_ROWS_IN_VIEW)
        body = rows * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + body + 6)

    def show_chosen(self, number: int) -> None:
        if number in self._styles:
            self.selectRow(list(self._styles).index(number))

    def _cell(self, row: int, column: int, text: str, *, editable: bool = False) -> QTableWidgetItem:
        if (item := self.item(row, column)) is None:
            self.setItem(row, column, item := QTableWidgetItem())
        item.setText(text)
        item.setFlags(READ_ONLY | Qt.ItemFlag.ItemIsEditable if editable else READ_ONLY)
        return item

    def _rename(self, item: QTableWidgetItem) -> None:
        number, style = list(self._styles.items())[item.row()]
        self.restyled.emit(number, ClassStyle(item.text().strip(), style.colour))

    def _ask_for_colour(self, row: int, column: int) -> None:
        number, style = list(self._styles.items())[row]
        if column == NUMBER and (picked := QColorDialog.getColor(QColor(*colour_of(style)), self)).isValid():
            self.restyled.emit(number, ClassStyle(style.name, (picked.red(), picked.green(), picked.blue())))
