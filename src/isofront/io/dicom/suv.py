"""PET values as SUV by body weight: concentration × weight / what was left of the dose."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from pydicom import Dataset
from pydicom.valuerep import DA, DT, TM

from isofront.errors import InputError
from isofront.io.dicom.frames import DicomFrame

_DAY = 86400.0
_PET_UNITS = {"BQML": "Bq/mL", "CNTS": "counts", "CPS": "counts/s"}
_PHILIPS_SUV_FACTOR = (0x7053, 0x1000)
_GE_SCAN_TIME = (0x0009, 0x100D)


def unit_of(frame: DicomFrame) -> str:
    if frame.get("Modality") == "CT":
        return "HU" if frame.get("RescaleType", "HU") == "HU" else ""
    if frame.get("Units") == "GML":
        kind = frame.get("SUVType", "BW")
        return "SUV" if kind == "BW" else f"SUV ({kind})"
    return _PET_UNITS.get(frame.get("Units"), "")


def suv_factors(frames: Sequence[DicomFrame], series: Sequence[DicomFrame]) -> list[float]:
    """What turns each frame's rescaled values into SUV. Nothing that is missing is guessed."""
    header = frames[0].header
    if header.get("Modality") != "PT":
        raise _refusal(f"the Modality is {header.get('Modality')}, not PT")
    if unit_of(frames[0]) == "SUV":
        return [1.0] * len(frames)
    units = _needed(header, "Units")
    if (
        units == "CNTS"
        and "philips" in str(header.get("Manufacturer")).lower()
        and _PHILIPS_SUV_FACTOR in header
    ):
        factors = [float(_private(frame.header, _PHILIPS_SUV_FACTOR)) for frame in frames]
        if min(factors) > 0:
            return factors
    if units != "BQML":
        raise _refusal(f"the Units are {unit_of(frames[0]) or units}, not BQML")
    if "ATTN" not in (header.get("CorrectedImage") or "ATTN"):
        raise _refusal("CorrectedImage lacks ATTN: the scan is not corrected for attenuation")
    drug = _needed(header, "RadiopharmaceuticalInformationSequence")[0]
    grams = 1000 * _number(header, "PatientWeight", 1e-3, 700, "kg")
    dose = _number(drug, "RadionuclideTotalDose", 1e4, 1e11, "Bq")
    correction = _needed(header, "DecayCorrection")
    if correction == "ADMIN":
        return [grams / dose] * len(frames)
    half_life = _number(drug, "RadionuclideHalfLife", 1, 1e9, "s")
    if correction == "START":
        moments = [_scan_start(series, half_life)] * len(frames)
    elif correction == "NONE":
        moments = [_moment_of_mean_activity(frame.header, half_life) for frame in frames]
    else:
        raise _refusal(f"DecayCorrection is {correction}, not START, ADMIN or NONE")
    return [grams / dose * 2 ** (_since_injection(each, drug, half_life) / half_life) for each in moments]


def _scan_start(series: Sequence[DicomFrame], half_life: float) -> datetime:
    """The time that START corrects to. Reprocessing resets the series' time, which then follows the scan."""
    header = series[0].header
    started = _moment(header, "Series")
    acquired = [_moment(each.header, "Acquisition") for each in series if each.get("AcquisitionTime")]
    if not acquired or started <= min(acquired) + timedelta(seconds=1):
        return started
    if str(header.get("Manufacturer")).upper().startswith("GE") and _GE_SCAN_TIME in header:
        return _without_zone(_private(header, _GE_SCAN_TIME))
    offset = timedelta(milliseconds=float(_needed(header, "FrameReferenceTime")))
    return _moment_of_mean_activity(header, half_life) - offset


def _moment_of_mean_activity(header: Dataset, half_life: float) -> datetime:
    rate = math.log(2) / half_life
    decay = rate * _number(header, "ActualFrameDuration", 1, 1e9, "ms") / 1000
    return _moment(header, "Acquisition") + timedelta(seconds=math.log(decay / -math.expm1(-decay)) / rate)


def _since_injection(moment: datetime, drug: Dataset, half_life: float) -> float:
    """In seconds. For a tracer that is gone within a day, the times settle it, whatever the dates say."""
    short_lived = half_life < _DAY / 10
    if drug.get("RadiopharmaceuticalStartDateTime") or not short_lived:
        injected = _without_zone(_needed(drug, "RadiopharmaceuticalStartDateTime"))
    else:
        injected = datetime.combine(moment.date(), TM(_needed(drug, "RadiopharmaceuticalStartTime")))
    delay = (moment - injected).total_seconds()
    lead = 600  # A dynamic scan may start a little before the injection.
    if short_lived:
        delay = (delay + lead) % _DAY - lead
    if not -lead <= delay <= 8 * half_life:
        raise _refusal(
            f"RadiopharmaceuticalStartTime ({injected:%H:%M}) and the scan's time ({moment:%H:%M}) are "
            f"{delay / 3600:.1f} hours apart, which cannot be right for a half-life of "
            f"{half_life / 3600:.2g} hours"
        )
    return delay


def _moment(header: Dataset, event: str) -> datetime:
    day = header.get(f"{event}Date") or header.get("SeriesDate") or header.get("StudyDate")
    return datetime.combine(DA(day) if day else date(2000, 1, 1), TM(_needed(header, f"{event}Time")))


def _without_zone(text: str) -> datetime:
    moment = DT(text)
    return datetime.combine(moment.date(), moment.time())


def _private(header: Dataset, tag: tuple[int, int]) -> str:
    value = header[tag].value
    return (value.decode() if isinstance(value, bytes) else str(value)).strip("\0 ")


def _needed(dataset: Dataset, keyword: str) -> Any:
    if (value := dataset.get(keyword)) in (None, "", []):
        raise _refusal(f"the attribute {keyword} is missing")
    return value


def _number(dataset: Dataset, keyword: str, low: float, high: float, unit: str) -> float:
    if not low <= (value := float(_needed(dataset, keyword))) <= high:
        raise _refusal(f"{keyword} is {value:g}, which cannot be right in {unit}")
    return value


def _refusal(cause: str) -> InputError:
    return InputError(
        f"SUV cannot be computed: {cause}. Mend the header, or leave SUV out to keep the scan's units."
    )
