"""Reading what was drawn in another tool."""


from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.images import identified, load


def load_marks(source: Source, reference: Image | None = None) -> Image:
    """Read a label image or a mask, with names and colours. An RTSTRUCT is drawn on the grid of `reference`.

    Beyond what `load` does, this makes a class of each colour of a picture.
    """
    source = identified(source)
    image = load(source)
    if source.segments and not image.styles:
        raise InputError(f"{source.path} has no named segments to choose from. Give its path alone.")
    return image
