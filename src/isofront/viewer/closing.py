"""Asking before a window with unsaved work closes."""

from typing import Any

from qtpy.QtCore import QEvent, QObject, QTimer

from isofront.viewer import dialogs
from isofront.viewer.display import canvas_of
from isofront.viewer.scan_layers import DOCUMENT


class CloseGuard(QObject):
    """It belongs to the window, because a document outlives the panel in its layers."""

    def __init__(self, viewer: Any) -> None:
        window = canvas_of(viewer).window()
        super().__init__(window)
        self._viewer, self._window, self._agreed = viewer, window, False
        window.installEventFilter(self)

    @classmethod
    def install(cls, viewer: Any) -> None:
        if canvas_of(viewer).window().findChild(cls) is None:
            cls(viewer)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:  # noqa: N802
        if event.type() != QEvent.Type.Close or self._agreed:
            return False
        documents = [layer.metadata[DOCUMENT] for layer in self._viewer.layers if DOCUMENT in layer.metadata]
        if not any(document.unsaved for document in documents):
            return False
        # Closing anew spares the user napari's own question, which it asks only of the title bar's button.
        event.ignore()
        if dialogs.confirm(self._window, "The segmentation is not saved. Close without saving it?"):
            self._agreed = True
            QTimer.singleShot(0, self._window, self._window.close)
        return True
