"""Reading and writing files, one module a format."""

from isofront.io.images import load, save_image, write_like

__all__ = ["load", "save_image", "write_like"]
