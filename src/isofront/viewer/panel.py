"""The dock widget: it takes up documents, and passes its buttons and the keys on to the editor."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import QWidget

from isofront.edits import FillHoles, Margin, RemoveSmall
from isofront.errors import InputError
from isofront.image import Source
from isofront.io.dicom.headers import is_collection
from isofront.viewer import dialogs, files
from isofront.viewer.closing import CloseGuard
from isofront.viewer.controls import Controls
from isofront.viewer.document import Document
from isofront.viewer.editor import Editor
from isofront.viewer.instructions import warm_up
from isofront.viewer.scan_layers import DOCUMENT, OVERLAY, document_of, show_only
from isofront.viewer.tools import EDIT_TOOLS, Tool
from isofront.viewer.worker import Worker

HOW_TO_START = "Open a scan, a picture or a saved result, or drop one on the window."


class Panel(Controls):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands over a proxy, which wraps whatever it returns and so hides which object that is.
        self._viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.worker = Worker(self._fail)
        self.editor: Editor | None = None
        self._is_warm = False
        self._connect_files()
        self._connect_editor()
        self.worker.changed.connect(self._enable, Qt.ConnectionType.QueuedConnection)
        self._viewer.layers.events.inserted.connect(self._notice_layer)
        CloseGuard.install(self._viewer)
        self.say(HOW_TO_START)
        self._enable()
        self._take_up_newest_layer()

    @property
    def busy(self) -> bool:
        return self.worker.busy

    def open(self, read: Callable[[], Document]) -> None:
        """Read a document on the worker's thread, then show it in place of the present one."""
        if self._may_drop_work():
            self._stop("Opening.")
            self.worker.start(lambda _: read(), self.show_document)

    def show_document(self, document: Document) -> None:
        self._close_editor()
        show_only(self._viewer, document)
        self.editor = editor = Editor(self._viewer, document, self, self.worker)
        views, width = editor.display.views, self.brush_width
        self._on(views.drawn, editor.take_gesture)
        self._on(views.dropped, self._open_paths)
        keys: dict[str, Callable[[], object]] = {
            **{tool.key: partial(editor.choose_tool, tool) for tool in Tool},
            "N": editor.next_object,
            "S": editor.toggle_overlays,
            "Ctrl+Z": editor.undo,
            "Ctrl+Shift+Z": editor.redo,
            "[": lambda: width.setValue(int(width.value() / 1.2)),
            "]": lambda: width.setValue(int(width.value() * 1.2) + 1),
        }
        for key, action in keys.items():
            views.bind(key, partial(self._attempt, action))
        if not self._is_warm and not document.instructions.can_be_answered:
            ndim = len(document.image.shape)
            self.worker.start(lambda ticket: warm_up(ndim, lambda _: ticket.check()), lambda _: None)
        self._is_warm = True
        if document.answer is None:
            self.say("", *document.image.warnings)
            if document.instructions.can_be_answered:
                self._attempt(editor.follow)
        self._enable()

    def changeEvent(self, event: QEvent) -> None:  # noqa: N802
        """napari closes a panel by orphaning it. The layers stay, and a new panel takes them up again."""
        super().changeEvent(event)
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.worker.stop_all()
            self._viewer.layers.events.inserted.disconnect(self._notice_layer)
            self._close_editor()

    def _connect_files(self) -> None:
        for title, action in (
            ("Scan or picture…", self._open_files),
            ("DICOM folder or saved result…", self._open_folder),
            ("The selected layer", self._take_up_selected_layer),
            ("Strokes for this image…", self._add_strokes),
            ("Mask for this image…", self._add_mask),
        ):
            self._on(self.open_menu.addAction(title).triggered, lambda *_, action=action: action())
        self._on_click(self.save_button, lambda editor: files.ask_and_save(editor, self, self.worker))

    def _connect_editor(self) -> None:
        for tool, button in self.tools.items():
            self._on_click(button, partial(Editor.choose_tool, tool=tool))
        self._on_click(self.undo_button, Editor.undo)
        self._on_click(self.redo_button, Editor.redo)
        self._on_click(self.next_button, Editor.next_object)
        self._on_click(self.segment_button, Editor.segment)
        self._on_click(self.stop_button, lambda _: self._stop("Stopped. Undo takes the prompt back."))
        self._on_click(self.hint_button, self._go_to_uncertainty)
        self._on_click(self.fill_button, self._fill_holes)
        self._on_click(
            self.small_button,
            lambda editor: editor.edit_class(lambda k: RemoveSmall(k, self.min_volume.value())),
        )
        self._on_click(
            self.margin_button, lambda editor: editor.edit_class(lambda k: Margin(k, self.margin.value()))
        )
        self._on_click(self.split, lambda editor: editor.change(split=self.split.isChecked()))
        self._on_click(self.clear_button, lambda editor: editor.change(edits=()))
        self._on(self.brush_width.valueChanged, lambda width: self._editor().set_brush_width(width))
        self._on(self.classes.chosen, lambda number: self._editor().choose_class(number))
        self._on(self.classes.restyled, lambda number, style: self._editor().restyle(number, style))
        self._on(self.objects.chosen, self._go_to_object)
        self._on(self.overlay.activated, lambda _: self._editor().display.choose_overlay())

    def _on(self, signal: Any, action: Callable[..., object]) -> None:
        signal.connect(lambda *values: self._attempt(action, *values))

    def _on_click(self, button: Any, action: Callable[[Editor], object]) -> None:
        self._on(button.clicked, lambda *_: action(self._editor()))

    def _attempt(self, action: Callable[..., object], *values: Any) -> None:
        """A refused action leaves alone any run that is under way."""
        try:
            action(*values)
        except Exception as error:
            self.say("", _message_for(error))
        self._enable()

    def _fail(self, error: Exception) -> None:
        self._stop("", _message_for(error))

    def _editor(self) -> Editor:
        if self.editor is None:
            raise InputError(f"Nothing is open. {HOW_TO_START}")
        return self.editor

    def _close_editor(self) -> None:
        if self.editor is not None:
            self.editor.close()
            self.editor = None

    def _stop(self, status: str, *alerts: str) -> None:
        if self.editor is not None:
            self.editor.stop()
        self.say(status, *alerts)
        self._enable()

    def _enable(self) -> None:
        editor = self.editor
        document = None if editor is None else editor.document
        answered = document is not None and document.result is not None
        widget: QWidget
        for widget in (self.save_button, self.segment_button, self.prompting):
            widget.setEnabled(editor is not None)
        for widget in (self.overlay, self.hint_button, self.editing):
            widget.setEnabled(answered)
        self.undo_button.setEnabled(document is not None and document.can_undo)
        self.redo_button.setEnabled(document is not None and document.can_redo)
        self.clear_button.setEnabled(document is not None and bool(document.instructions.edits))
        self.stop_button.setEnabled(editor is not None and editor.running)
        if editor is not None and not answered and not editor.running and editor.state.tool in EDIT_TOOLS:
            editor.choose_tool(Tool.CLICK)

    def _fill_holes(self, editor: Editor) -> None:
        axis = editor.display.views.active.plane.through if self.one_slice.isChecked() else None
        editor.edit_class(lambda label: FillHoles(label, axis))

    def _go_to_object(self, row: int) -> None:
        self._editor().choose_class(self._editor().display.go_to_object(row))

    def _go_to_uncertainty(self, editor: Editor) -> None:
        editor.display.go_to_uncertainty()
        self.say("The result is least sure in the ring. If it is wrong there, use Click or Not this.")

    def _open_paths(self, paths: list[Path]) -> None:
        if len(paths) == 1 and is_collection(paths[0]):
            files.open_folder(paths[0], self, self.worker, self.open)
        elif paths:
            self.open(lambda: Document.open([Source(path) for path in paths]))

    def _open_files(self) -> None:
        self._open_paths(dialogs.ask_for_files(self, "Open one image, or several as channels", self._near()))

    def _open_folder(self) -> None:
        if folder := dialogs.ask_for_folder(self, "Open a DICOM folder or a saved result", self._near()):
            self._open_paths([folder])

    def _add_strokes(self) -> None:
        editor = self._editor()
        if paths := dialogs.ask_for_files(self, "Open strokes: label images or markups", self._near()):
            editor.document.take_strokes(paths)
            editor.follow()

    def _add_mask(self) -> None:
        document = self._editor().document
        if paths := dialogs.ask_for_files(self, "Open a mask", self._near()):
            document.take_mask(paths[0])
            self.show_document(document)

    def _notice_layer(self, event: Any) -> None:
        if _is_image(event.value):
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
            raise InputError("Select an image in napari's layer list first. The Window menu shows that list.")
        self._take_up(layer)

    def _take_up(self, layer: Any) -> None:
        document = document_of(layer)
        if (self.editor is None or document is not self.editor.document) and self._may_drop_work():
            self.show_document(document)

    def _may_drop_work(self) -> bool:
        if self.editor is None or not self.editor.document.unsaved:
            return True
        return dialogs.confirm(self, "The segmentation is not saved. Leave it, and open another image?")

    def _near(self) -> Path | None:
        return None if self.editor is None else files.folder_near(self.editor.document)


def _message_for(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    logging.getLogger("isofront").error("The viewer met an unexpected error.", exc_info=error)
    return f"Something went wrong: {error!r}"


def _is_image(layer: Any) -> bool:
    return isinstance(layer, napari.layers.Image) and OVERLAY not in layer.metadata
