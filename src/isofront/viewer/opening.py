"""What a folder offers to open, and the images behind a saved result. No Qt here."""

from dataclasses import replace
from pathlib import Path

from isofront.api.result import Result
from isofront.image import Image, Source
from isofront.inputs.sources import open_image
from isofront.io.folder import RECORD
from isofront.io.formats import format_of, reading
from isofront.store.provenance import checksum_of_files


def saved_folder(path: Path) -> Path | None:
    """The folder of the saved result that a path stands for, if any."""
    if path.name == RECORD:
        return path.parent
    return path if (path / RECORD).is_file() else None


def sources_in(folder: Path) -> dict[str, list[Source]]:
    """By description: a saved result, or the DICOM series, with PET also as SUV and with its CT."""
    if saved_folder(folder) or format_of(folder) != "dicom":
        return {"": [Source(folder)]}
    from isofront.io.dicom.catalogue import find_series

    with reading(folder):
        series = find_series(folder)
    offered = {}
    for each in series:
        modality, title = (
            each.header.get("Modality", ""),
            f"{each.description}, {each.size} (series {each.choice})",
        )
        offered[f"{modality}: {title}"] = [Source(folder, each.choice)]
        if modality == "PT":
            offered[f"PT as SUV: {title}"] = pet = [Source(folder, each.choice, suv=True)]
            frame = each.header.get("FrameOfReferenceUID")
            for other in series:
                if (other.header.get("Modality"), other.header.get("FrameOfReferenceUID")) == ("CT", frame):
                    offered[f"PT as SUV: {title}, with CT series {other.choice}"] = [
                        *pet,
                        Source(folder, other.choice),
                    ]
    return offered


def originals_of(result: Result) -> list[Image]:
    """A saved result's channels. Further images are read again, since they may have had finer voxels."""
    image, sources = result.image, result.prepared.sources["image"]
    if len(sources) == 1:
        return [image]
    originals = [
        replace(image, data=channel, has_channels=False, unit=unit, modality="" if place else image.modality)
        for place, (channel, unit) in enumerate(
            zip(image.channels, result.prepared.channel_units, strict=True)
        )
    ]
    for place, source in enumerate(sources if len(sources) == len(originals) else ()):
        if place and source is not None and _is_unchanged(source, result.checksums["image", place]):
            originals[place] = open_image(source, "The image", None)
    return originals


def _is_unchanged(source: Source, checksum: str) -> bool:
    files = source.files
    return bool(files) and all(map(Path.is_file, files)) and checksum_of_files(files) == checksum
