"""Decoding frames. This module is also pydicom's plugin for the JPEG kinds that it needs GPL code for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydicom import dcmread, uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import pixel_array

from isofront.arrays import Array
from isofront.io.dicom.frames import DicomFrame
from isofront.io.dicom.headers import DicomFile
from isofront.io.formats import reading

_PLUGGED = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)


def decoded(frames: Sequence[DicomFrame]) -> Iterator[tuple[int, Array]]:
    """Each frame's place in `frames` and its values as (row, column), through any look-up table."""
    places: dict[DicomFile, dict[int, int]] = defaultdict(dict)
    for place, frame in enumerate(frames):
        places[frame.path][frame.index] = place
    for path, wanted in places.items():
        with reading(path), path.open("rb") as file:
            dataset = dcmread(file, force=True)
            dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
            pixels = pixel_array(dataset)
            if dataset.PhotometricInterpretation == "PALETTE COLOR" and dataset.get("Modality") != "SEG":
                pixels = apply_color_lut(pixels, dataset)
            elif dataset.get("ModalityLUTSequence"):
                pixels = apply_modality_lut(pixels.astype(np.int32), dataset)  # It would overflow 16 bits.
            stack = pixels if int(dataset.get("NumberOfFrames") or 1) > 1 else pixels[None]
            planes = [(place, stack[index]) for index, place in wanted.items()]
        yield from planes


def is_available(syntax: str) -> bool:
    return syntax in _PLUGGED


def decode_jpeg(encoded: bytes, runner: Any) -> bytes:
    import imagecodecs

    # Naming the same colour space on both sides leaves any conversion to pydicom.
    space = None if runner.samples_per_pixel == 1 else "RGB"
    pixels = np.asarray(imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space))
    runner.set_option("planar_configuration", 0)
    return pixels.astype(f"<u{runner.bits_allocated // 8}", copy=False).tobytes()


for _syntax in _PLUGGED:
    get_decoder(_syntax).add_plugin("isofront", (__name__, "decode_jpeg"))
