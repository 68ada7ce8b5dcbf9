"""Reading DICOM: image series, segmentations and structure sets."""

from dataclasses import replace

from pydicom import Dataset

from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.dicom.catalogue import choose_series, is_drawing, read_header, scan
from isofront.io.dicom.seg import read_seg
from isofront.io.dicom.volume import read_series


def read(source: Source, *, every_volume: bool = False) -> Image:
    """An image series, or the labels of a SEG file."""
    header = read_header(source.path) if source.path.is_file() else None
    if header is not None and header.get("Modality") == "SEG":
        return read_seg(source, None)
    if header is not None and is_drawing(header):
        raise InputError(f"{source.path} holds contours, not an image. Give it as the seeds, start or mask.")
    series = choose_series(source)
    return read_series(series, replace(source, series=series.choice), every_volume)


def read_marks(source: Source, reference: Image) -> Image:
    """A SEG or RTSTRUCT file, or a folder with one in it; otherwise a series whose values are the labels."""
    drawings = [(path, header) for path, header in scan(source.path) if is_drawing(header)]
    if not drawings:
        return read(source)
    if len(drawings) > 1:
        names = ", ".join(path.name for path, _ in drawings)
        raise InputError(f"{source.path} holds several segmentations: {names}. Give the path of one.")
    path, header = drawings[0]
    source = replace(source, path=path, files=(path,))
    scanned = _first_header(reference)
    if header.Modality == "SEG":
        image = read_seg(source, reference)
    else:
        from isofront.io.dicom.rtstruct import read_rtstruct

        image = read_rtstruct(source, header, reference, scanned.get("SeriesInstanceUID"))
    spaces = {header.get("FrameOfReferenceUID")}
    spaces |= {
        each.get("FrameOfReferenceUID") for each in header.get("ReferencedFrameOfReferenceSequence", ())
    }
    if any(spaces) and scanned.get("FrameOfReferenceUID") not in spaces | {None}:
        doubt = (
            "It was drawn in another frame of reference than the image's. Check that it lies where it should."
        )
        return replace(image, warnings=(*image.warnings, doubt))
    return image


def _first_header(image: Image) -> Dataset:
    """Empty where the image is not DICOM, or where its files are gone or unknown, as in a loaded result."""
    files = image.source.files if image.source is not None and image.source.format == "dicom" else ()
    first = next((file for file in files if file.exists()), None)
    return (first and read_header(first)) or Dataset()
