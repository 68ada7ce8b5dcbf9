"""How far the injected dose had decayed at the time to which a PET image's values refer."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from pydicom import Dataset
from pydicom.valuerep import DA, DT, TM

from isofront.io.dicom.suv_attributes import is_made_by, no_suv, required, required_number, vendor_text

_DAY = 86400.0
_LONGEST_SCAN = 4 * 3600.0
_EARLY_START = 600.0  # A dynamic scan may start a little before the injection.
_VENDOR_SCAN_TIMES = {"GE": (0x0009, 0x100D), "SIEMENS": (0x0071, 0x1022)}


def remaining_shares(headers: Sequence[Dataset], series: Sequence[Dataset], drug: Dataset) -> list[float]:
    """The share of the dose that was left, for each of `headers`. They are all or part of `series`."""
    correction = required(headers[0], "DecayCorrection")
    if correction == "ADMIN":
        return [1.0] * len(headers)
    half_life = required_number(drug, "RadionuclideHalfLife", (1, 1e9, 1))
    if correction == "START":
        moments = [_scan_start(series, half_life)] * len(headers)
    elif correction == "NONE":
        moments = [_moment_of_mean_activity(header, half_life) for header in headers]
    else:
        raise no_suv(f"DecayCorrection is {correction}, not START, ADMIN or NONE")
    return [0.5 ** (_since_injection(each, headers[0], drug, half_life) / half_life) for each in moments]


def _scan_start(series: Sequence[Dataset], half_life: float) -> datetime:
    """The time that START corrects to. It is the series' time, unless reprocessing has reset that."""
    header, started = series[0], _moment(series[0], "Series")
    acquired = [_moment(each, "Acquisition") for each in series if each.get("AcquisitionTime")]
    if not acquired:
        return started
    # Anonymisers move some dates and not others, so the lag is taken between times of day.
    lag, first = min((_within_a_day((each - started).total_seconds(), _DAY / 2), each) for each in acquired)
    by_series_time = first - timedelta(seconds=lag)
    if abs(lag) <= 1 or (0 < lag <= _LONGEST_SCAN and by_series_time.date() == started.date()):
        return by_series_time
    for vendor, tag in _VENDOR_SCAN_TIMES.items():
        if text := vendor_text(header, vendor, tag):
            return _local(text, header)
    offset = timedelta(milliseconds=float(required(header, "FrameReferenceTime")))
    # GE counts FrameReferenceTime to a frame's start, and other vendors to its moment of mean activity.
    if is_made_by(header, "GE"):
        return _moment(header, "Acquisition") - offset
    return _moment_of_mean_activity(header, half_life) - offset


def _moment_of_mean_activity(header: Dataset, half_life: float) -> datetime:
    rate = math.log(2) / half_life
    decay = rate * required_number(header, "ActualFrameDuration", (1, 1e9, 1e-3))
    return _moment(header, "Acquisition") + timedelta(seconds=math.log(decay / -math.expm1(-decay)) / rate)


def _since_injection(moment: datetime, header: Dataset, drug: Dataset, half_life: float) -> float:
    """In seconds. For a tracer that is gone within a day, the times settle it, whatever the dates say."""
    short_lived = half_life < _DAY / 10
    if drug.get("RadiopharmaceuticalStartDateTime") or not short_lived:
        injected = _local(required(drug, "RadiopharmaceuticalStartDateTime"), header)
    else:
        injected = datetime.combine(moment.date(), TM(required(drug, "RadiopharmaceuticalStartTime")))
    delay = (moment - injected).total_seconds()
    if short_lived:
        delay = _within_a_day(delay, _EARLY_START)
    if not -_EARLY_START <= delay <= 8 * half_life:
        raise no_suv(
            f"RadiopharmaceuticalStartTime ({injected:%H:%M}) and the scan's time ({moment:%H:%M}) are "
            f"{delay / 3600:.1f} hours apart, which cannot be right for a half-life of "
            f"{half_life / 3600:.2g} hours"
        )
    return delay


def _within_a_day(seconds: float, earliest: float) -> float:
    """Add or take whole days until it lies in the day that starts at minus `earliest`."""
    return (seconds + earliest) % _DAY - earliest


def _moment(header: Dataset, event: str) -> datetime:
    day = header.get(f"{event}Date") or header.get("SeriesDate") or header.get("StudyDate")
    return datetime.combine(DA(day) if day else date(2000, 1, 1), TM(required(header, f"{event}Time")))


def _local(text: str, header: Dataset) -> datetime:
    """A date-time on the clock of the file's plain times, whose zone is TimezoneOffsetFromUTC."""
    stated = DT(text)
    moment = datetime.combine(stated.date(), stated.timetz())
    if moment.tzinfo is not None and (zone := str(header.get("TimezoneOffsetFromUTC") or "").strip()):
        moment = moment.astimezone(datetime.strptime(zone, "%z").tzinfo)
    return moment.replace(tzinfo=None)
