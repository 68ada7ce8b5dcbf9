"""The panel's widgets and where they sit. What they do is in `panel`."""

from collections.abc import Sequence
from html import escape
from typing import cast

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import (
    QAbstractButton,
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLabel,
    QMenu,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from isofront.viewer.chart import MixtureChart
from isofront.viewer.classes import ClassTable
from isofront.viewer.form import MethodForm
from isofront.viewer.object_table import ObjectTable
from isofront.viewer.tools import EDIT_TOOLS, PROMPT_TOOLS, Tool
from isofront.viewer.view_state import BRUSH_WIDTH

WIDTH = 380
ALERT_STYLE = "background: #fff3e6; color: #1b2129; border-left: 4px solid #d55e00; padding: 4px;"
TOOL_STYLE = "QPushButton { padding: 6px 2px; } QPushButton:checked { background: #0072b2; color: white; }"
MOUSE_HELP = (
    "Wheel: slices. Ctrl+wheel: zoom. Right drag: window. Middle drag or Space: pan. "
    "Shift+click: crosshair. F: enlarge a view. S: hide the overlay."
)


class Controls(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setMinimumWidth(WIDTH)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.open_button, self.open_menu = QPushButton("Open"), QMenu(self)
        self.open_button.setMenu(self.open_menu)
        self.save_button = _button("Save…", "Write the labels, tables, report and any exports to a folder.")
        self.undo_button = _button("Undo", "Take back the last prompt or edit, with its result (Ctrl+Z).")
        self.redo_button = _button("Redo", "Ctrl+Shift+Z")
        self.tools, self._tool_group = (
            {tool: _button(f"{tool.title} ({tool.key})", tool.help) for tool in Tool},
            QButtonGroup(self),
        )
        for button in self.tools.values():
            button.setCheckable(True)
            button.setStyleSheet(TOOL_STYLE)
            self._tool_group.addButton(button)
        self.tool_help = _message()
        self.tool_help.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.brush_width = QSpinBox(minimum=1, maximum=200, value=BRUSH_WIDTH, prefix="Brush: ")
        self.brush_width.setToolTip("Its width in voxels. The keys are [ and ].")
        self.classes, self.objects = ClassTable(), ObjectTable()
        self.next_button = _button(
            "Next object (N)", "Start another object, with a name and a colour of its own."
        )
        self.progress, self.stop_button = QProgressBar(maximum=100, textVisible=False), QPushButton("Stop")
        self.progress.setMaximumHeight(6)
        self.status, self.alert = _message(), _message()
        self.alert.setStyleSheet(ALERT_STYLE)
        self.overlay = QComboBox()
        self.overlay.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.overlay.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.hint_button = _button("Where to look next", "Go to the slice where the result is least sure.")
        self._make_edits()
        self.segment_button = _button(
            "Segment", "Run with changed settings. With no prompt, divide the image by intensity."
        )
        self.follow_prompts = QCheckBox("Update after each prompt")
        self.follow_prompts.setChecked(True)
        self.chart, self.form = MixtureChart(), MethodForm()
        self._lay_out()
        self.say("")

    def _make_edits(self) -> None:
        self.one_slice = QCheckBox("Cut and fill slice by slice")
        self.one_slice.setToolTip(
            "Cut the shown slice only. Fill what is enclosed on each slice of the last view used."
        )
        self.fill_button = _button("Fill holes", "Fill the background that the chosen object encloses.")
        self.small_button = _button(
            "Remove parts under", "Remove the chosen object's smaller connected parts."
        )
        self.margin_button = _button(
            "Add a margin of", "Grow the chosen object. A negative margin shrinks it."
        )
        self.min_volume = QDoubleSpinBox(decimals=3, maximum=1e9, singleStep=0.1)
        self.margin = QDoubleSpinBox(decimals=2, minimum=-100, maximum=100, value=2)
        self.split = QCheckBox("Split touching objects")
        self.split.setToolTip("Count and measure them apart, where a neck or a dark seam lies between them.")
        self.clear_button = _button("Drop all edits", "Go back to the answer to the prompts alone.")
        for number in (self.brush_width, self.min_volume, self.margin):
            number.editingFinished.connect(number.clearFocus)  # So that the tools' keys work again.

    def _lay_out(self) -> None:
        prompts = [self.tools[tool] for tool in PROMPT_TOOLS]
        self.editing = _column(
            [self.tools[tool] for tool in EDIT_TOOLS],
            [self.fill_button, self.one_slice],
            [self.small_button, self.min_volume],
            [self.margin_button, self.margin],
            [self.split, self.clear_button],
        )
        self.edits, self.method = QCollapsible("Final edits"), QCollapsible("Method and settings")
        self.edits.addWidget(self.editing)
        self.edits.expand(animate=False)
        self.method.addWidget(_column([self.form], [self.follow_prompts]))
        self.prompting = _column(
            prompts[:3],
            prompts[3:6],
            [*prompts[6:], self.brush_width],
            [self.tool_help],
            [self.classes],
            [self.next_button, self.segment_button, self.stop_button],
        )
        mouse_help = _message(MOUSE_HELP)
        mouse_help.setStyleSheet("color: gray;")
        rows: list[Sequence[QWidget]] = [
            [self.open_button, self.save_button, self.undo_button, self.redo_button],
            *([each] for each in (self.prompting, self.progress, self.status, self.alert, self.objects)),
            [self.overlay, self.hint_button],
            *([each] for each in (self.edits, self.method, self.chart, mouse_help)),
        ]
        self.setWidget(contents := _column(*rows, margin=6))
        # A button that kept the focus after a click would take the space bar, which is for panning.
        for button in contents.findChildren(QAbstractButton):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for section in (self.edits, self.method, self.chart):
            cast(QVBoxLayout, section.layout()).setContentsMargins(0, 0, 0, 0)

    def sizeHint(self) -> QSize:  # noqa: N802
        return QSize(WIDTH, super().sizeHint().height())

    def say(self, status: str, *alerts: str) -> None:
        """Show what is going on, and below it any errors or warnings."""
        self.last_said = (status, *alerts)
        self.status.setText(escape(status))
        self.alert.setText("".join(f"<p>{escape(alert)}</p>".replace("\n", "<br>") for alert in alerts))
        self.alert.setVisible(bool(alerts))


def _column(*rows: Sequence[QWidget], margin: int = 0) -> QWidget:
    column = QVBoxLayout(widget := QWidget())
    column.setContentsMargins(margin, margin, margin, margin)
    column.setSpacing(4)
    for row in rows:
        column.addLayout(line := QHBoxLayout())
        for each in row:
            line.addWidget(each, 1)
    if margin:
        column.addStretch()
    return widget


def _button(text: str, tip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    return button


def _message(text: str = "") -> QLabel:
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.RichText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)
    return label
