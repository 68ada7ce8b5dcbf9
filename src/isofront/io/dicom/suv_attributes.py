"""The attributes that SUV rests on. One that is missing or implausible is refused by name, never guessed."""

from typing import Any

from pydicom import Dataset

from isofront.errors import InputError


def required(dataset: Dataset, keyword: str) -> Any:
    if (value := dataset.get(keyword)) in (None, "", []):
        raise no_suv(f"the attribute {keyword} is missing")
    return value


def required_number(dataset: Dataset, keyword: str, *ranges: tuple[float, float, float]) -> float:
    """Each range is (lowest, highest, factor), for one of the units in which the number is written."""
    value = float(required(dataset, keyword))
    for low, high, factor in ranges:
        if low <= value <= high:
            return value * factor
    raise no_suv(f"{keyword} is {value:g}, which cannot be right")


def is_made_by(header: Dataset, vendor: str) -> bool:
    return any(word.startswith(vendor) for word in str(header.get("Manufacturer")).upper().split())


def vendor_text(header: Dataset, vendor: str, tag: tuple[int, int]) -> str:
    """A private attribute of that vendor's scanners, or "" where there is none."""
    if not is_made_by(header, vendor) or tag not in header:
        return ""
    value = header[tag].value or ""
    return (value.decode() if isinstance(value, bytes) else str(value)).strip("\0 ")


def no_suv(cause: str) -> InputError:
    return InputError(
        f"SUV cannot be computed: {cause}. Mend the header, or leave SUV out to keep the scan's units."
    )
