"""Reading DICOM: image series, segmentations and structure sets."""

from dataclasses import replace

from pydicom import Dataset

from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.dicom.catalogue import choose_series
from isofront.io.dicom.headers import is_collection, is_segmentation, on_disk, read_header, scan
from isofront.io.dicom.seg import read_seg
from isofront.io.dicom.volume import read_series


def read(source: Source, *, every_volume: bool = False) -> Image:
    """An image series, or the labels of a SEG file."""
    header = None if is_collection(source.path) else read_header(source.path)
    if header is not None and header.get("Modality") == "SEG":
        return read_seg(source, source.path, header, None)
    if header is not None and is_segmentation(header):
        raise InputError(f"{source.path} holds contours, not an image. Give it as the seeds, start or mask.")
    series = choose_series(source)
    return read_series(series, replace(source, series=series.choice), every_volume)


def read_annotation(source: Source, reference: Image, sparse: bool) -> Image:
    """A SEG or RTSTRUCT file, or a collection with one in it, or else a series whose values are labels."""
    segmentations = [(path, header) for path, header in scan(source.path) if is_segmentation(header)]
    if not segmentations:
        return read(source)
    if len(segmentations) > 1:
        names = ", ".join(path.name for path, _ in segmentations)
        raise InputError(f"{source.path} holds several segmentations: {names}. Give the path of one.")
    path, header = segmentations[0]
    source = replace(source, path=on_disk(path), files=(on_disk(path),))
    scanned = _first_header(reference)
    if header.Modality == "SEG":
        image = read_seg(source, path, header, reference)
    else:
        from isofront.io.dicom.structure_set import read_rtstruct

        image = read_rtstruct(source, header, reference, scanned.get("SeriesInstanceUID"), sparse)
    spaces = {header.get("FrameOfReferenceUID")}
    spaces |= {
        each.get("FrameOfReferenceUID") for each in header.get("ReferencedFrameOfReferenceSequence", ())
    }
    if any(spaces) and scanned.get("FrameOfReferenceUID") not in spaces | {None}:
        warning = (
            "It was drawn in another frame of reference than the image's. Check that it lies where it should."
        )
        return replace(image, warnings=(*image.warnings, warning))
    return image


def _first_header(image: Image) -> Dataset:
    """Empty where the image is not DICOM, or where its files are gone or unknown, as in a loaded result."""
    files = image.source.files if image.source is not None and image.source.format == "dicom" else ()
    first = next((file for file in files if file.exists()), None)
    if first is not None and image.source is not None and is_collection(first):
        return choose_series(image.source).header
    return (first and read_header(first)) or Dataset()
