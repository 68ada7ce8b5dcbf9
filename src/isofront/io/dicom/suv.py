"""PET values as SUV by body weight: concentration × weight / what was left of the dose."""

from collections.abc import Callable, Sequence

from pydicom import Dataset

from isofront.io.dicom.decay import remaining_shares
from isofront.io.dicom.frames import DicomFrame
from isofront.io.dicom.suv_attributes import no_suv, required, required_number, vendor_text

_PET_UNITS = {"BQML": "Bq/mL", "CNTS": "counts", "CPS": "counts/s", "CM2ML": "SUV (BSA)"}
_PHILIPS_SUV_FACTOR = (0x7053, 0x1000)
_PHILIPS_ACTIVITY_FACTOR = (0x7053, 0x1009)

# For each SUVType, the mass in kg that stands in for the weight, in a man and in a woman, from kg and cm.
_MASSES: dict[str, Callable[[float, float], tuple[float, float]]] = {
    "LBM": lambda kg, cm: (1.10 * kg - 120 * (kg / cm) ** 2, 1.07 * kg - 148 * (kg / cm) ** 2),
    "LBMJAMES128": lambda kg, cm: (1.10 * kg - 128 * (kg / cm) ** 2, 1.07 * kg - 148 * (kg / cm) ** 2),
    "LBMJANMA": lambda kg, cm: (
        9270 * kg / (6680 + 216e4 * kg / cm**2),
        9270 * kg / (8780 + 244e4 * kg / cm**2),
    ),
    "IBW": lambda _, cm: (48.0 + 1.06 * (cm - 152), 45.5 + 0.91 * (cm - 152)),
}


def unit_of(frame: DicomFrame) -> str:
    if frame.get("Modality") == "CT":
        table = frame.get("ModalityLUTSequence")
        kind = table[0].get("ModalityLUTType") if table else frame.get("RescaleType", "HU")
        return "HU" if kind == "HU" else ""
    if frame.get("Units") == "GML":
        kind = frame.get("SUVType", "BW")
        return "SUV" if kind == "BW" else f"SUV ({kind})"
    return _PET_UNITS.get(frame.get("Units"), "")


def suv_factors(frames: Sequence[DicomFrame], series: Sequence[DicomFrame]) -> list[float]:
    """What turns each frame's rescaled values into SUV. The frames are all or part of `series`."""
    headers = [frame.header for frame in frames]
    header = headers[0]
    if header.get("Modality") != "PT":
        raise no_suv(f"the Modality is {header.get('Modality')}, not PT")
    units = required(header, "Units")
    if units in ("GML", "CM2ML"):
        return [_to_body_weight(header)] * len(frames)
    if units == "CNTS" and (factors := _philips_factors(headers, _PHILIPS_SUV_FACTOR)):
        return factors
    to_activity = [1.0] * len(frames) if units == "BQML" else []
    if units == "CNTS":
        to_activity = _philips_factors(headers, _PHILIPS_ACTIVITY_FACTOR)
    if not to_activity:
        raise no_suv(f"the Units are {unit_of(frames[0]) or units}, with no factor that leads to BQML")
    if "ATTN" not in (header.get("CorrectedImage") or "ATTN"):
        raise no_suv("CorrectedImage lacks ATTN: the scan is not corrected for attenuation")
    drug = required(header, "RadiopharmaceuticalInformationSequence")[0]
    grams = 1000 * _weight(header)
    dose = required_number(drug, "RadionuclideTotalDose", (1e4, 1e11, 1), (0.1, 1e4, 1e6))  # Bq or MBq.
    shares = remaining_shares(headers, [frame.header for frame in series], drug)
    return [factor * grams / (dose * share) for factor, share in zip(to_activity, shares, strict=True)]


def _to_body_weight(header: Dataset) -> float:
    """From an SUV by lean mass, ideal weight or surface area."""
    kind = header.get("SUVType") or ("BW" if header.Units == "GML" else "BSA")
    if kind not in (("BW", *_MASSES) if header.Units == "GML" else ("BSA",)):
        raise no_suv(f"SUVType is {kind}, which is unknown for the Units {header.Units}")
    if kind == "BW":
        return 1.0
    kg = _weight(header)
    cm = required_number(header, "PatientSize", (0.2, 3, 100), (20, 300, 1))  # Metres or centimetres.
    if kind == "BSA":
        return float(1000 * kg / (71.84 * kg**0.425 * cm**0.725))  # Du Bois's area, in cm².
    male, female = _MASSES[kind](kg, cm)
    mass = {"M": male, "F": female, "O": (male + female) / 2}.get(required(header, "PatientSex"))
    if mass is None:
        raise no_suv(f"PatientSex is not M, F or O, which SUVType {kind} needs")
    if mass <= 0:
        raise no_suv(f"the formula of SUVType {kind} gives no mass for this PatientWeight and PatientSize")
    return kg / mass


def _weight(header: Dataset) -> float:
    return required_number(header, "PatientWeight", (1e-3, 700, 1), (1000, 7e5, 1e-3))  # Kilograms or grams.


def _philips_factors(headers: Sequence[Dataset], tag: tuple[int, int]) -> list[float]:
    """Empty unless every slice has one. Philips writes 0 for a factor that it could not compute."""
    factors = [float(vendor_text(header, "PHILIPS", tag) or 0) for header in headers]
    return factors if min(factors) > 0 else []
