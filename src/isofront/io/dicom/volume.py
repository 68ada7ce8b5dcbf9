"""Stacking a series' frames into a volume."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import LPS_TO_RAS, Image, Source
from isofront.io.dicom.catalogue import Series
from isofront.io.dicom.frames import SAME_PLANE, DicomFrame, slice_offsets
from isofront.io.dicom.headers import on_disk
from isofront.io.dicom.pixels import decoded
from isofront.io.dicom.suv import suv_factors, unit_of
from isofront.io.grids import affine_from, picture_affine, several_volumes
from isofront.io.limits import check_size

_EVEN = 0.1  # How far, as a share of the gap, rounding in the header may put a slice from its place.
_VOLUME_ORDER = (
    *("TemporalPositionIndex", "TemporalPositionIdentifier", "EffectiveEchoTime", "EchoTime", "TriggerTime"),
    *("ImageIndex", "AcquisitionNumber", "InstanceNumber"),
)


def read_series(series: Series, source: Source, every_volume: bool) -> Image:
    """Axes are (column, row, slice), with slices rising along their normal. Tilt stays, as shear."""
    first = series.frames[0]
    if {"MOSAIC", "VFRAME"} & set(np.ravel(first.get("ImageType", ()))):  # Siemens's word, and UIH's.
        raise InputError(
            f"{source.path} is a mosaic, with many slices in each picture. Convert it with dcm2niix."
        )
    volumes = chosen_volumes(series.frames, source, every_volume)
    frames = [frame for volume in volumes for frame in volume]
    affine = None if first.position is None else _affine(volumes[0], source)
    factors = suv_factors(frames, series.frames) if source.suv else [1.0] * len(frames)
    data = _values(frames, factors, source)
    in_colour = data.ndim == 4
    data = np.moveaxis(data.reshape(len(volumes), -1, *data.shape[1:]), range(4), (3, 2, 1, 0))
    data = data.reshape(*data.shape[:3], -1) if len(volumes) > 1 or in_colour else data[..., 0]
    image = Image(
        data,
        has_channels=data.ndim == 4,
        calibrated=first.pixel_size is not None,
        modality=str(first.get("Modality", "")),
        unit="SUV" if source.suv else unit_of(first),
        source=replace(source, files=tuple(dict.fromkeys(on_disk(frame.path) for frame in frames))),
        warnings=_pixel_size_warnings(first),
        photometric=str(first.get("PhotometricInterpretation", "")),
    )
    if affine is not None:
        return replace(image, affine=affine)
    # A radiograph or an ultrasound frame has no place in the patient, and is handled as a picture is.
    spacing = [*(first.pixel_size or (1, 1))[::-1]]
    data = data.swapaxes(0, 2)
    if len(data) == 1:
        data = data[0]
    else:
        spacing.insert(0, abs(first.slice_step) if first.pixel_size else 1)
    return replace(image, data=data, affine=picture_affine(spacing), placed=False)


def _pixel_size_warnings(frame: DicomFrame) -> tuple[str, ...]:
    if frame.get("ImagerPixelSpacing") and not frame.get("PixelSpacing"):
        return ("Its pixel size is that at the detector, so sizes in the patient are smaller than reported.",)
    if frame.pixel_size is None and frame.get("SequenceOfUltrasoundRegions"):
        return ("Its ultrasound regions give no usable scale, so areas are in pixels. Give the spacing.",)
    return ()


def stack_affine(frame: DicomFrame, step: Array) -> Array:
    """To RAS mm, for a stack that starts at `frame` and goes on by `step`, in LPS."""
    assert frame.directions is not None
    assert frame.position is not None
    axes = np.column_stack([frame.directions[:, :2] * (frame.pixel_size or 1), step])
    return np.asarray(LPS_TO_RAS @ affine_from(axes, frame.position))


def _volumes(frames: Sequence[DicomFrame], source: Source) -> list[list[DicomFrame]]:
    """Frames that share a plane belong to different volumes: times, echoes or phases."""
    if frames[0].position is None and frames[0].slice_step:
        return [list(volume) for _, volume in groupby(sorted(frames, key=_file_rank), lambda each: each.path)]
    if frames[0].position is None:
        return [[frame] for frame in sorted(frames, key=_rank)]
    offset = slice_offsets(frames)
    order = np.argsort(offset)
    plane_of = dict(zip(order, np.cumsum(np.diff(offset[order], prepend=-np.inf) > SAME_PLANE), strict=True))
    planes = [[frames[index] for index in group] for _, group in groupby(order, plane_of.get)]
    counts = [len(plane) for plane in planes]
    if min(counts) != max(counts):
        odd = planes[counts.index(min(counts, key=counts.count))]
        raise InputError(
            f"In {source.path}, the slice of {odd[0].path.name} has {len(odd)} images, and others have "
            f"{max(counts, key=counts.count)}. Some files are missing or doubled: export the series again."
        )
    if counts[0] > 1:
        planes = [sorted(plane, key=_rank) for plane in planes]
    return [list(volume) for volume in zip(*planes, strict=True)]


def _rank(frame: DicomFrame) -> tuple[float, ...]:
    return (*(float(frame.get(keyword, 0)) for keyword in _VOLUME_ORDER), frame.index)


def _file_rank(frame: DicomFrame) -> tuple[object, ...]:
    return (*_rank(frame)[:-1], str(frame.path), frame.index)


def chosen_volumes(
    frames: Sequence[DicomFrame], source: Source, every_volume: bool
) -> list[list[DicomFrame]]:
    """The volumes of a series that `source` asks for, each in the order of its slices."""
    volumes = _volumes(frames, source)
    if source.frame is None and (every_volume or len(volumes) == 1):
        return volumes
    if source.frame is None or not 0 <= source.frame < len(volumes):
        raise several_volumes(
            source.path, (*volumes[0][0].shape, len(volumes[0]), len(volumes)), source.frame
        )
    return [volumes[source.frame]]


def _affine(frames: Sequence[DicomFrame], source: Source) -> Array:
    first = frames[0]
    assert first.directions is not None
    if len(frames) == 1:
        return stack_affine(first, first.directions[:, 2] * (abs(float(first.get("SliceThickness", 1))) or 1))
    positions, offset = np.array([frame.position for frame in frames]), slice_offsets(frames)
    step = (positions[-1] - positions[0]) / (len(frames) - 1)
    stray = np.linalg.norm(positions - positions[0] - np.outer(range(len(frames)), step), axis=1)
    if stray.max() <= _EVEN * np.linalg.norm(step):
        return stack_affine(first, step)
    gaps = np.diff(offset)
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    at = int(np.argmax(np.abs(gaps - usual)))
    if abs(gaps[at] - usual) < _EVEN * usual / 2:
        raise InputError(
            f"The slices of {source.path} do not line up: {frames[int(stray.argmax())].path.name} is "
            f"{stray.max():.3g} mm from its place in an even stack. Resample the series first."
        )
    raise InputError(
        f"The slices of {source.path} are unevenly spaced: there is a gap of {gaps[at]:.4g} mm between "
        f"{frames[at].path.name} (at {offset[at]:.5g} mm) and {frames[at + 1].path.name} (at "
        f"{offset[at + 1]:.5g} "
        f"mm), where most are {usual:.4g} mm apart. Restore the missing slices, or resample the series first."
    )


def _values(frames: Sequence[DicomFrame], factors: Sequence[float], source: Source) -> Array:
    """(frame, row, column), and perhaps colour. MONOCHROME1 is a matter of display, so it is not inverted."""
    slopes, intercepts = np.array([_rescaling(frame) for frame in frames]).T * factors
    rescaled = bool(np.any(slopes != 1) or np.any(intercepts != 0))
    samples = int(frames[0].get("SamplesPerPixel", 1))
    itemsize = 4 if rescaled else -(-int(frames[0].get("BitsAllocated", 16)) // 8)
    check_size((*frames[0].shape, len(frames)), itemsize * samples, source.path)
    data = np.empty(0)
    for place, pixels in decoded(frames):
        if not data.size:
            data = np.empty((len(frames), *pixels.shape), np.float32 if rescaled else pixels.dtype)
        elif not rescaled and not np.can_cast(pixels.dtype, data.dtype):
            data = data.astype(np.result_type(data, pixels))
        data[place] = pixels * slopes[place] + intercepts[place] if rescaled else pixels
    return data


def _rescaling(frame: DicomFrame) -> tuple[float, float]:
    """The slope and the intercept. A modality look-up table, which decoding applies, replaces them."""
    if frame.get("ModalityLUTSequence"):
        return 1.0, 0.0
    return float(frame.get("RescaleSlope", 1)) or 1.0, float(frame.get("RescaleIntercept", 0))
