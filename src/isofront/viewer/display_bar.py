"""The row above the views: which image is shown, in what window, and what is fused over it."""

import math

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QLabel, QWidget

from isofront.viewer.contrast import window_of
from isofront.viewer.view_state import ViewState

CUSTOM = "Custom"


class DisplayBar(QWidget):
    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self.grey, self.preset, self.colour = QComboBox(), QComboBox(), QComboBox()
        self.level, self.breadth, self.top = _number(), _number(), _number()
        self.grey.addItems([image.name for image in state.images])
        self.colour.addItems(["Nothing", *(image.name for image in state.images)])
        self.preset.setPlaceholderText(CUSTOM)
        self.preset.setToolTip("Drag with the right button to change the window, in any tool.")
        self.top.setToolTip("Hold Ctrl and drag with the right button to change it.")
        rows: list[dict[str, QWidget]] = [{"Window": self.preset, "Level": self.level, "Width": self.breadth}]
        if len(state.images) > 1:
            rows.append({"In grey": self.grey, "In colour": self.colour, "Up to": self.top})
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for row, fields in enumerate(rows):
            for column, (title, widget) in enumerate(fields.items()):
                grid.addWidget(QLabel(title), row, 2 * column)
                grid.addWidget(widget, row, 2 * column + 1)
        grid.setColumnStretch(grid.columnCount(), 1)
        for box in (self.grey, self.preset, self.colour):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.grey.activated.connect(self._choose_images)
        self.colour.activated.connect(self._choose_images)
        self.preset.textActivated.connect(self._choose_preset)
        for number in (self.level, self.breadth, self.top):
            number.valueChanged.connect(self._take_numbers)
            number.editingFinished.connect(number.clearFocus)  # So that the tools' keys work again.
        state.windowed.connect(self._show)
        self._show()

    def _choose_images(self) -> None:
        state = self._state
        state.grey = state.images[self.grey.currentIndex()]
        state.colour = [None, *state.images][self.colour.currentIndex()]
        state.windowed.emit()

    def _choose_preset(self, name: str) -> None:
        self._state.grey.window = self._state.grey.presets[name]
        self._state.windowed.emit()

    def _take_numbers(self) -> None:
        state = self._state
        if self.sender() is self.top:
            if state.colour is not None and self.top.value() > state.colour.window[0]:
                state.colour.window = state.colour.window[0], self.top.value()
        elif self.breadth.value() > 0:
            state.grey.window = window_of(self.level.value(), self.breadth.value())
        state.windowed.emit()

    def _show(self) -> None:
        grey, colour = self._state.grey, self._state.colour
        self.grey.setCurrentText(grey.name)
        self.colour.setCurrentText("Nothing" if colour is None else colour.name)
        self.preset.clear()
        self.preset.addItems(list(grey.presets))
        windows = list(grey.presets.values())
        self.preset.setCurrentIndex(windows.index(grey.window) if grey.window in windows else -1)
        low, high = grey.window
        _show_number(self.level, (low + high) / 2, high - low)
        _show_number(self.breadth, high - low, high - low)
        self.top.setEnabled(colour is not None)
        if colour is not None:
            _show_number(self.top, colour.window[1], colour.window[1] - colour.window[0])


def _number() -> QDoubleSpinBox:
    number = QDoubleSpinBox(minimum=-1e30, maximum=1e30)
    number.setKeyboardTracking(False)
    number.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    number.setFixedWidth(64)
    number.setStyleSheet("min-width: 56px; padding: 1px 2px;")
    return number


def _show_number(number: QDoubleSpinBox, value: float, width: float) -> None:
    """With three figures of the window's width."""
    number.blockSignals(True)
    number.setDecimals(max(2 - math.floor(math.log10(width)), 0))
    number.setSingleStep(width / 20)
    number.setValue(value)
    number.blockSignals(False)
