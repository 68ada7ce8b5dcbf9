"""The cases follow the list of the IBSI's SUV reference objects, on series that are built here."""

import numpy as np
import pytest
from dicom_files import item, save, slices
from grids_for_tests import OBLIQUE, noise
from numpy.testing import assert_allclose

from isofront import InputError, load

DATA = noise((6, 7, 3))
AFFINE = OBLIQUE @ np.diag([1, -1, 1, 1])


def pet(folder, drug=(), private=(), **changes):
    """70 kg and 350 MBq, scanned one half-life later: SUV is the concentration / 2500."""
    tracer = {
        "RadionuclideTotalDose": 350e6,
        "RadionuclideHalfLife": 6600,
        "RadiopharmaceuticalStartTime": "1000",
    }
    attributes = {
        "Units": "BQML",
        "DecayCorrection": "START",
        "CorrectedImage": ["DECY", "ATTN"],
        "PatientWeight": 70,
        "SeriesDate": "20240101",
        "SeriesTime": "115000",
        "AcquisitionTime": "115000",
        "RadiopharmaceuticalInformationSequence": [item(**tracer | dict(drug))],
    }
    datasets = slices(DATA, AFFINE, "PT", **attributes | changes)
    for dataset in datasets:
        for tag, value in dict(private).items():
            dataset.add_new(tag, "DT" if isinstance(value, str) else "DS", value)
    save(datasets, folder)
    return folder


LONG_LIVED = {"RadionuclideHalfLife": 3 * 86400}
LATER_BED = {"AcquisitionTime": "1200", "ActualFrameDuration": 120000, "FrameReferenceTime": 660000}
REPROCESSED = LATER_BED | {"SeriesTime": "1800"}
PHILIPS = {"Manufacturer": "Philips Medical Systems", "Units": "CNTS"}
ADULT = {"Units": "GML", "PatientSize": 1.75}


@pytest.mark.parametrize(
    ("changes", "per_suv"),
    [
        ({}, 2500),
        ({"DecayCorrection": "ADMIN"}, 5000),
        ({"Units": "GML", "PatientWeight": None}, 1),
        (
            {
                "SeriesTime": "005000",
                "AcquisitionTime": "0050",
                "drug": {"RadiopharmaceuticalStartTime": "2300"},
            },
            2500,
        ),
        ({"drug": {"RadiopharmaceuticalStartDateTime": "19990505100000"}}, 2500),
        ({"drug": LONG_LIVED | {"RadiopharmaceuticalStartDateTime": "20231226115000"}}, 1250),
        ({"DecayCorrection": "NONE", "AcquisitionTime": "114900", "ActualFrameDuration": 120000}, 2500),
        (LATER_BED, 2500),
        (REPROCESSED, 2500),
        (REPROCESSED | {"SeriesDate": "20231201", "AcquisitionDate": "20240101"}, 2500),
        (LATER_BED | {"SeriesTime": "1100", "SeriesDate": "20231201", "AcquisitionDate": "20240101"}, 2500),
        (LATER_BED | {"SeriesTime": "0700"}, 2500),
        ({"SeriesDate": "20231201", "AcquisitionDate": "20240101"}, 2500),
        (
            {
                "SeriesDate": "20231201",
                "AcquisitionDate": "20240101",
                "drug": LONG_LIVED | {"RadiopharmaceuticalStartDateTime": "20231226115000"},
            },
            1250,
        ),
        (REPROCESSED | {"Manufacturer": "GE MEDICAL SYSTEMS", "FrameReferenceTime": 600000}, 2500),
        ({"SeriesTime": "1800", "Manufacturer": "GE", "private": {0x0009100D: "20240101115000"}}, 2500),
        ({"SeriesTime": "1800", "Manufacturer": "SIEMENS", "private": {0x00711022: "20240101115000"}}, 2500),
        *(
            ({"TimezoneOffsetFromUTC": zone, "drug": {"RadiopharmaceuticalStartDateTime": injected}}, 2500)
            for zone, injected in [
                ("+0100", "20240101090000+0000"),
                ("-0500", "20240101203000+0530"),
                ("+0100", "20240101100000"),
                (None, "20240101100000+0100"),
            ]
        ),
        ({"drug": {"RadionuclideTotalDose": 350}}, 2500),
        ({"PatientWeight": 70000}, 2500),
        (PHILIPS | {"private": {0x70531000: 0.004}}, 250),
        (PHILIPS | {"private": {0x70531000: 0, 0x70531009: 2.5}}, 1000),
        # The masses in kg and the area in cm² of someone of 70 kg and 175 cm, worked out by hand.
        (ADULT | {"SUVType": "LBMJAMES128", "PatientSex": "M"}, 56.52 / 70),
        (ADULT | {"SUVType": "LBMJAMES128", "PatientSex": "F"}, 51.22 / 70),
        (ADULT | {"SUVType": "LBM", "PatientSex": "M"}, 57.8 / 70),
        (ADULT | {"SUVType": "LBMJANMA", "PatientSex": "M"}, 55.857 / 70),
        (ADULT | {"SUVType": "LBMJANMA", "PatientSex": "F"}, 45.197 / 70),
        (ADULT | {"SUVType": "IBW", "PatientSex": "O"}, (72.38 + 66.43) / 2 / 70),
        (ADULT | {"SUVType": "IBW", "PatientSex": "M", "PatientSize": 175}, 72.38 / 70),
        (ADULT | {"Units": "CM2ML", "SUVType": "BSA"}, 18481 / 70000),
    ],
)
def test_suv(tmp_path, changes, per_suv):
    image = load(pet(tmp_path, **changes), suv=True)
    assert_allclose(image.data, DATA / per_suv, rtol=1e-4)
    assert (image.unit, image.source.suv) == ("SUV", True)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"PatientWeight": None}, "PatientWeight is missing"),
        ({"PatientWeight": 0}, "PatientWeight is 0"),
        ({"Units": "CNTS"}, "Units"),
        ({"Units": "GML", "SUVType": "LBM"}, "PatientSize"),
        (ADULT | {"SUVType": "IBW"}, "PatientSex is missing"),
        (ADULT | {"SUVType": "IBW", "PatientSex": "U"}, "PatientSex"),
        (ADULT | {"SUVType": "IBW", "PatientSex": "F", "PatientSize": 0.5}, "no mass"),
        (ADULT | {"SUVType": "BSA"}, "SUVType"),
        (PHILIPS | {"private": {0x70531000: 0}}, "Units"),
        ({"Modality": "CT"}, "Modality"),
        ({"CorrectedImage": "DECY"}, "ATTN"),
        ({"DecayCorrection": None}, "DecayCorrection"),
        ({"SeriesTime": "1800"}, "FrameReferenceTime"),
        ({"RadiopharmaceuticalInformationSequence": []}, "RadiopharmaceuticalInformationSequence"),
        ({"drug": {"RadionuclideTotalDose": -350}}, "RadionuclideTotalDose"),
        ({"drug": {"RadionuclideHalfLife": None}}, "RadionuclideHalfLife"),
        ({"drug": {"RadiopharmaceuticalStartTime": None}}, "RadiopharmaceuticalStartTime"),
        ({"drug": {"RadiopharmaceuticalStartTime": "1300"}}, "RadiopharmaceuticalStartTime"),
        ({"drug": LONG_LIVED}, "RadiopharmaceuticalStartDateTime"),
    ],
)
def test_suv_is_refused_rather_than_guessed(tmp_path, changes, named):
    with pytest.raises(InputError, match=named):
        load(pet(tmp_path, **changes), suv=True)
