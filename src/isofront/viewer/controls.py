"""The panel's widgets and where they sit. What they do is in `panel`."""

from html import escape

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import (
    QAbstractButton,
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QMenu,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from isofront.viewer.chart import MixtureChart
from isofront.viewer.classes import ClassTable
from isofront.viewer.form import MethodForm

WIDTH = 360
ALERT_STYLE = "background: #fff3e6; color: #1b2129; border-left: 4px solid #d55e00; padding: 4px;"


class Controls(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setMinimumWidth(WIDTH)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.open_button, self.open_menu = QPushButton("Open"), QMenu(self)
        self.open_button.setMenu(self.open_menu)
        self.save_button = _button("Save…", "Write labels, fractions, volumes, strokes and the report.")
        self.planes = QButtonGroup(self)
        for index in range(4):
            self.planes.addButton(button := QPushButton(), index)
            button.setCheckable(True)
            button.hide()
        self.classes = ClassTable()
        self.add_class_button = QPushButton("Add a class")
        self.segment_button, self.stop_button = QPushButton("Segment"), QPushButton("Stop")
        self.segment_button.setStyleSheet("font-weight: bold; padding: 8px;")
        self.stop_button.setStyleSheet("padding: 8px;")
        self.follow_strokes = QCheckBox("Update after each stroke")
        self.follow_strokes.setChecked(True)
        self.progress = QProgressBar(maximum=100, textVisible=False)
        self.progress.setMaximumHeight(6)
        self.status, self.alert = _message(), _message()
        self.alert.setStyleSheet(ALERT_STYLE)
        self.overlay = QComboBox()
        self.overlay.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.hint_button = _button("Where to paint next", "Go to the slice where the result is least sure.")
        self.chart, self.form = MixtureChart(), MethodForm()
        self._lay_out()

    def _lay_out(self) -> None:
        self.setWidget(contents := QWidget())
        column = QVBoxLayout(contents)
        for row in (
            (self.open_button, self.save_button),
            self.planes.buttons(),
            (self.classes,),
            (self.add_class_button, self.follow_strokes),
            (self.segment_button, self.stop_button),
            (self.progress,),
            (self.status,),
            (self.alert,),
            (self.overlay, self.hint_button),
            (self.form,),
            (self.chart,),
        ):
            line = QHBoxLayout()
            column.addLayout(line)
            for widget in row:
                line.addWidget(widget, 1)
        column.addStretch()
        # A button that kept the focus after a click would take the space bar, which is for panning.
        for button in contents.findChildren(QAbstractButton):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def sizeHint(self) -> QSize:  # noqa: N802
        return QSize(WIDTH, super().sizeHint().height())

    def say(self, status: str, *alerts: str) -> None:
        """Show what is going on, and below it any errors or warnings."""
        self.status.setText(escape(status))
        self.alert.setText("".join(f"<p>{escape(alert)}</p>".replace("\n", "<br>") for alert in alerts))
        self.alert.setVisible(bool(alerts))


def _button(text: str, tip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    return button


def _message() -> QLabel:
    label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)
    return label
