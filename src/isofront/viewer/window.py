"""A napari window with the panel docked in it."""

import napari

from isofront.viewer.document import Document
from isofront.viewer.panel import Panel


def open_window(document: Document | None = None) -> tuple[napari.Viewer, Panel]:
    viewer = napari.Viewer(title="isofront")
    _, panel = viewer.window.add_plugin_dock_widget("isofront", "Segment")
    if document is not None:
        panel.show_document(document)
    return viewer, panel


def run_window(document: Document | None) -> None:
    """Return when the user closes the window."""
    _, panel = open_window(document)
    try:
        napari.run()
    finally:
        panel.jobs.stop_all()
