"""Opens scans and saved results from napari's own File menu, or when they are dropped on its window."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from isofront.image import Source


def reader_for(path: str | list[str]) -> Callable[[str | list[str]], list[Any]]:
    return _read


def _read(paths: str | list[str]) -> list[Any]:
    # napari imports this module whenever it looks for a reader.
    from isofront.viewer.document import Document
    from isofront.viewer.scan_layers import scan_layer_data

    sources = [Source(Path(path)) for path in ([paths] if isinstance(paths, str) else paths)]
    return scan_layer_data(Document.open(sources))
