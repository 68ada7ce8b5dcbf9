"""The middle of the window: the three planes, with napari's own canvas as the fourth view."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from qtpy.QtWidgets import (
    QButtonGroup,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QLabeledSlider

from isofront.report.planes import planes_of
from isofront.viewer.display_bar import DisplayBar
from isofront.viewer.slice_view import SliceView
from isofront.viewer.view_state import ViewState


class ViewGrid(QWidget):
    """It takes the place of napari's canvas in the window, until `release` puts that back."""

    drawn = Signal(object)
    pointed = Signal(str)
    dropped = Signal(object)

    def __init__(self, state: ViewState, canvas: Any) -> None:
        super().__init__()
        self.state, self._canvas, self._canvas_policy = state, canvas, canvas.sizePolicy()
        planes = planes_of(state.image)
        self.slices = [SliceView(state, plane, shows_banner=plane is planes[0]) for plane in planes]
        self.sliders: list[QLabeledSlider] = []
        self.bar, self.buttons, self._grid = DisplayBar(state), QButtonGroup(self), QGridLayout()
        self._panes = [*map(self._pane_of, self.slices), canvas]
        self.enlarged: int | None = None
        top = QHBoxLayout()
        top.addWidget(self.bar, 1)
        names = [plane.name for plane in planes]
        for index, name in enumerate([*names, "3D", "All"] if len(planes) > 1 else [*names, "napari"]):
            button = QPushButton(name)
            button.setCheckable(True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setToolTip("F enlarges the view under the pointer, and brings the others back.")
            self.buttons.addButton(button, index)
            top.addWidget(button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(top)
        column.addLayout(self._grid, 1)
        self._home = canvas.parentWidget().layout()
        # The canvas never leaves its window, so that it keeps its OpenGL context.
        self._home.addWidget(self)
        self._grid.setSpacing(4)
        for index, pane in enumerate(self._panes):
            pane.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._grid.addWidget(pane, *divmod(index, 2))
        self.enlarge(None if len(planes) > 1 else 0)
        self.slices[0].setFocus()  # Or a folded field may get it, and swallow the tools' keys.
        self.setAcceptDrops(True)
        self.buttons.idClicked.connect(
            lambda index: self.enlarge(index if index < len(self._panes) else None)
        )
        state.moved.connect(self._follow_crosshair)
        self._follow_crosshair()
        self.bind("F", self._toggle_enlarged)
        self.bind("Home", self.fit)
        for key, slices in (("Left", -1), ("Down", -1), ("Right", 1), ("Up", 1)):
            self.bind(key, lambda slices=slices: self.active.step(slices))  # type: ignore[misc]

    @property
    def active(self) -> SliceView:
        """The slice view that is enlarged, or else was last under the pointer."""
        if self.enlarged is not None and self.enlarged < len(self.slices):
            return self.slices[self.enlarged]
        return next((view for view in self.slices if view is self.focusWidget()), self.slices[0])

    def bind(self, key: str, action: Callable[[], object]) -> None:
        """A key that works anywhere in the window, for as long as these views are in it."""
        QShortcut(QKeySequence(key), self).activated.connect(action)

    def enlarge(self, chosen: int | None) -> None:
        """Give one view all the room, or with None show them all."""
        self.enlarged = chosen
        for index, pane in enumerate(self._panes):
            pane.setVisible(chosen in (None, index))
        for line in range(2):
            self._grid.setRowStretch(line, int(chosen is None or chosen // 2 == line))
            self._grid.setColumnStretch(line, int(chosen is None or chosen % 2 == line))
        self.buttons.button(len(self._panes) if chosen is None else chosen).setChecked(True)

    def fit(self) -> None:
        self.state.zoom = 1.0
        self.recentre()

    def release(self) -> None:
        self._home.addWidget(self._canvas)
        self._canvas.setSizePolicy(self._canvas_policy)
        self._canvas.show()
        self.setParent(None)
        self.deleteLater()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:  # noqa: N802
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:  # noqa: N802
        self.dropped.emit([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def _pane_of(self, view: SliceView) -> QWidget:
        view.drawn.connect(self.drawn)
        view.pointed.connect(self.pointed)
        view.zoomed.connect(partial(self.recentre, view))
        column = QVBoxLayout(pane := QWidget())
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(view)
        if view.plane.through is not None:
            self.sliders.append(slider := QLabeledSlider(Qt.Orientation.Horizontal))
            slider.setRange(0, self.state.image.shape[view.plane.through] - 1)
            slider.valueChanged.connect(lambda index: view.step(index - view.index))
            column.addWidget(slider)
        return pane

    def _toggle_enlarged(self) -> None:
        if len(self.slices) > 1:
            pointed = len(self.slices) if self._canvas.underMouse() else self.slices.index(self.active)
            self.enlarge(pointed if self.enlarged is None else None)

    def recentre(self, but: SliceView | None = None) -> None:
        for view in self.slices:
            if view is not but:
                view.centre_on_crosshair()

    def _follow_crosshair(self) -> None:
        for slider, view in zip(self.sliders, self.slices, strict=False):
            slider.setValue(view.index)
