"""The dock widget: it opens and saves documents, and passes the other buttons on to the editor."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import QWidget

from isofront.errors import InputError
from isofront.image import Source
from isofront.io.manifest import owned_files
from isofront.store.saving import check_folder
from isofront.viewer import dialogs
from isofront.viewer.controls import Controls
from isofront.viewer.document import Document, same_strokes, sources_in
from isofront.viewer.editor import WITHOUT_STROKES, Editor
from isofront.viewer.jobs import Jobs
from isofront.viewer.scan_layers import DOCUMENT, OVERLAY, document_of, show_only

HOW_TO_START = "Open a scan, a picture or a saved result."
HOW_TO_PAINT = (
    "Click a class and paint a stroke in it, do the same for the others, then press Segment. "
    "Ctrl and the wheel step through slices; hold Space to pan."
)


class Panel(Controls):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands over a proxy, which wraps whatever it returns and so hides which object that is.
        self._viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.jobs = Jobs(self._fail)
        self.editor: Editor | None = None
        self._connect()
        self.say(HOW_TO_START)
        self._enable()
        self._take_up_newest_layer()

    @property
    def busy(self) -> bool:
        return self.jobs.busy or (self.editor is not None and self.editor.waiting)

    def open(self, read: Callable[[], Document]) -> None:
        """Read a document beside the window, then show it in place of the present one."""
        if self._may_drop_strokes():
            self._stop("Opening.")
            self.jobs.start(lambda _: read(), self.show_document)

    def save(self, folder: Path) -> None:
        """Bring the result up to date with the strokes and the form, then write it."""
        editor = self._editor()
        check_folder(folder, overwrite=True)
        if owned_files(folder) and not dialogs.confirm(self, f"Replace the result in {folder}?"):
            return

        def write() -> None:
            result = editor.document.styled_result()
            assert result is not None

            def done(_: object) -> None:
                editor.document.folder = folder
                editor.document.saved_strokes = result.prompts if result.prompts.labels else None
                self.say(f"Saved in {folder}.", *result.warnings)

            self.say("Saving.")
            self.jobs.start(lambda _: result.save(folder, overwrite=True), done)

        editor.segment(then=write)

    def changeEvent(self, event: QEvent) -> None:  # noqa: N802
        """napari closes a panel by orphaning it. The layers stay, and a new panel takes them up again."""
        super().changeEvent(event)
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.jobs.stop_all()
            self._viewer.layers.events.inserted.disconnect(self._notice_layer)
            if self.editor is not None:
                self.editor.close()
                self.editor = None

    def _connect(self) -> None:
        for title, action in (
            ("Scan or picture…", self._open_files),
            ("DICOM folder or saved result…", self._open_folder),
            ("The selected layer", self._take_up_selected_layer),
            ("Strokes for this image…", self._add_strokes),
            ("Mask for this image…", self._add_mask),
        ):
            self._on(self.open_menu.addAction(title).triggered, lambda *_, action=action: action())
        self._on(self.save_button.clicked, lambda *_: self._save_as())
        self._on(self.segment_button.clicked, lambda *_: self._editor().segment())
        self._on(self.stop_button.clicked, lambda *_: self._stop("Stopped."))
        self._on(self.add_class_button.clicked, lambda *_: self._editor().add_class())
        self._on(self.hint_button.clicked, lambda *_: self._go_to_doubt())
        self._on(self.classes.chosen, lambda number: self._editor().choose_class(number))
        self._on(self.classes.restyled, lambda number, style: self._editor().restyle(number, style))
        self._on(self.planes.idClicked, lambda index: self._editor().display.choose_plane(index))
        self._on(self.overlay.activated, lambda _: self._editor().display.choose_overlay())
        self.jobs.changed.connect(self._enable, Qt.ConnectionType.QueuedConnection)
        self._viewer.layers.events.inserted.connect(self._notice_layer)

    def _on(self, signal: Any, action: Callable[..., object]) -> None:
        signal.connect(lambda *values: self._attempt(action, *values))

    def _attempt(self, action: Callable[..., object], *values: Any) -> None:
        try:
            action(*values)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        expected = isinstance(error, InputError | OSError)
        if not expected:
            logging.getLogger("isofront").error("The viewer met an unexpected error.", exc_info=error)
        self._stop("", str(error) if expected else f"Something went wrong: {error!r}")

    def _editor(self) -> Editor:
        if self.editor is None:
            raise InputError(f"Nothing is open. {HOW_TO_START}")
        return self.editor

    def _stop(self, status: str, *alerts: str) -> None:
        if self.editor is not None:
            self.editor.stop()
        self.say(status, *alerts)
        self._enable()

    def _enable(self) -> None:
        editor = self.editor
        widget: QWidget
        for widget in (self.save_button, self.segment_button, self.add_class_button, self.classes):
            widget.setEnabled(editor is not None)
        for widget in (self.overlay, self.hint_button, self.planes.buttons()[-1]):
            widget.setEnabled(editor is not None and editor.document.result is not None)
        self.stop_button.setEnabled(editor is not None and editor.running)

    def show_document(self, document: Document) -> None:
        if self.editor is not None:
            self.editor.close()
            self.editor = None
        show_only(self._viewer, document)
        self.editor = Editor(self._viewer, document, self, self.jobs)
        self._enable()
        if document.result is None:
            self.say(HOW_TO_PAINT, *document.image.warnings)
        else:
            advice = WITHOUT_STROKES if document.result.seeds is None else "Paint where the result is wrong."
            self.say(advice, *document.result.warnings)

    def _open_files(self) -> None:
        if paths := dialogs.ask_for_files(self, "Open one image, or several as channels", self._near()):
            self.open(lambda: Document.open([Source(path) for path in paths]))

    def _open_folder(self) -> None:
        def choose(series: dict[str, Source]) -> None:
            self.say("")
            if source := dialogs.choose_one(self, "Which series?", series):
                self.open(lambda: Document.open([source]))

        if folder := dialogs.ask_for_folder(self, "Open a DICOM folder or a saved result", self._near()):
            self.say("Looking through the folder.")
            self.jobs.start(lambda _: sources_in(folder), choose)

    def _add_strokes(self) -> None:
        document = self._editor().document
        if paths := dialogs.ask_for_files(self, "Open strokes: label images or points", self._near()):
            document.take_strokes(paths)
            self._show_changed(document)

    def _add_mask(self) -> None:
        document = self._editor().document
        if paths := dialogs.ask_for_files(self, "Open a mask", self._near()):
            document.take_mask(paths[0])
            self._show_changed(document)

    def _show_changed(self, document: Document) -> None:
        self.show_document(document)
        if document.result is not None:
            self._editor().segment()

    def _save_as(self) -> None:
        if folder := dialogs.ask_for_folder(self, "Choose or make a folder for the result", self._near()):
            self.save(folder)

    def _go_to_doubt(self) -> None:
        editor = self._editor()
        if editor.document.result is not None:
            editor.display.go_to_doubt(editor.document.result)
            self.say("The result is least sure in the ring. Paint the right class there.")

    def _notice_layer(self, _: object) -> None:
        QTimer.singleShot(0, self, lambda: self._attempt(self._take_up_newest_layer))

    def _take_up_newest_layer(self) -> None:
        """Follow a scan that napari opened through isofront's reader, or any image if none is open yet."""
        for layer in reversed(self._viewer.layers):
            if _is_image(layer) and (DOCUMENT in layer.metadata or self.editor is None):
                self._attempt(self._take_up, layer)
                return

    def _take_up_selected_layer(self) -> None:
        layer = self._viewer.layers.selection.active
        if not _is_image(layer):
            raise InputError("Select an image in napari's layer list first.")
        self._take_up(layer)

    def _take_up(self, layer: Any) -> None:
        document = document_of(layer)
        if (self.editor is None or document is not self.editor.document) and self._may_drop_strokes():
            self.show_document(document)

    def _may_drop_strokes(self) -> bool:
        if self.editor is None:
            return True
        document = self.editor.document
        strokes = document.painted()
        safe = strokes is None or same_strokes(strokes, document.saved_strokes)
        return safe or dialogs.confirm(self, "The strokes are not saved. Leave them, and open another image?")

    def _near(self) -> Path | None:
        """Where file dialogs start."""
        if self.editor is None:
            return None
        source = self.editor.document.image.source
        return self.editor.document.folder or (None if source is None else source.path.parent)


def _is_image(layer: Any) -> bool:
    return isinstance(layer, napari.layers.Image) and OVERLAY not in layer.metadata
