"""A napari window with the panel docked in it."""

import gc

import napari
from qtpy.QtCore import QMargins
from qtpy.QtWidgets import QApplication, QDockWidget

from isofront.viewer.display import canvas_of
from isofront.viewer.document import Document
from isofront.viewer.panel import Panel


def open_window(document: Document | None = None) -> tuple[napari.Viewer, Panel]:
    viewer = napari.Viewer(title="isofront")
    # The views need the room. napari's Window menu brings its layer list and controls back.
    for dock in canvas_of(viewer).window().findChildren(QDockWidget):
        dock.hide()
    _, panel = viewer.window.add_plugin_dock_widget("isofront", "Segment")
    # napari's own size leaves little room for the image beside the panel.
    room = panel.screen().availableGeometry().marginsRemoved(QMargins(20, 40, 20, 20))
    viewer.window.set_geometry(room.x(), room.y(), min(room.width(), 1800), min(room.height(), 1100))
    QApplication.processEvents()  # The image is fitted to the canvas, which has to have its size first.
    # Or each full garbage collection would go through all of napari and Qt, and stall the window.
    gc.freeze()
    if document is not None:
        panel.show_document(document)
    return viewer, panel


def run_window(document: Document | None) -> None:
    """Return when the user closes the window."""
    _, panel = open_window(document)
    try:
        napari.run()
    finally:
        panel.worker.stop_all()
