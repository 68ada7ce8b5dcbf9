"""Opening and saving documents. The reading and the writing happen on the worker's thread."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from isofront.api.result import Result
from isofront.errors import InputError
from isofront.image import Source
from isofront.io.manifest import owned_files
from isofront.store.exports import EXPORTS, check_exports
from isofront.store.saving import check_folder
from isofront.viewer import dialogs
from isofront.viewer.controls import Controls
from isofront.viewer.document import Document
from isofront.viewer.editor import Editor
from isofront.viewer.opening import sources_in
from isofront.viewer.worker import Worker

Opener = Callable[[Callable[[], Document]], None]


def open_folder(folder: Path, controls: Controls, worker: Worker, open_document: Opener) -> None:
    """Ask which series is meant, if there are several."""

    def choose(offered: dict[str, list[Source]]) -> None:
        controls.say("")
        if sources := dialogs.choose_one(controls, "Which series?", offered):
            open_document(lambda: Document.open(sources))

    controls.say("Looking through the folder.")
    worker.start(lambda _: sources_in(folder), choose)


def ask_and_save(editor: Editor, controls: Controls, worker: Worker) -> None:
    """Bring the result up to date, find which exports it can give, and ask where to put it."""
    document = editor.document

    def check() -> None:
        result = document.result
        assert result is not None
        controls.say("")
        worker.start(lambda _: _refusals(result), ask)

    def ask(refusals: dict[str, str]) -> None:
        dialog = dialogs.SaveDialog(
            controls, document.folder or _new_folder(document), refusals, document.exports
        )
        if dialog.exec():
            save(*dialog.choice, editor, controls, worker)
        dialog.deleteLater()

    editor.segment(then=check)


def save(folder: Path, exports: Sequence[str], editor: Editor, controls: Controls, worker: Worker) -> None:
    """Bring the result up to date with the prompts and the form, then write it."""
    document = editor.document
    check_folder(folder, overwrite=True)
    if owned_files(folder) and not dialogs.confirm(controls, f"Replace the result in {folder}?"):
        return

    def write() -> None:
        result, fingerprint = document.styled_result(), document.fingerprint
        assert result is not None

        def done(_: object) -> None:
            document.note_saved(folder, fingerprint)
            document.exports = tuple(exports)
            controls.say(f"Saved in {folder}.", *result.warnings)

        controls.say("Saving.")
        worker.start(lambda _: result.save(folder, export=exports, overwrite=True), done)

    editor.segment(then=write)


def folder_near(document: Document) -> Path | None:
    """Where file dialogs start."""
    source = document.image.source
    return document.folder or (None if source is None else source.path.parent)


def _new_folder(document: Document) -> Path:
    home = (folder_near(document) or Path.cwd()).absolute()
    names = (home / f"segmentation{f'-{number}' * (number > 1)}" for number in count(1))
    return next(folder for folder in names if not folder.exists())


def _refusals(result: Result) -> dict[str, str]:
    refusals = dict.fromkeys(EXPORTS, "")
    for name in EXPORTS:
        try:
            check_exports([name], result.prepared)
        except InputError as error:
            refusals[name] = str(error)
    return refusals
