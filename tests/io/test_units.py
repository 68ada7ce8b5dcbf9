"""Every format that names a unit of length goes through one table, and never takes an unknown one for mm."""

import json

import nibabel as nib
import nrrd
import numpy as np
import pytest
import tifffile
from grids_for_tests import noise
from numpy.testing import assert_allclose

from isofront import InputError, load
from isofront.inputs.prepare import prepare
from isofront.io.units import mm_per_unit

DATA = noise((5, 6, 7), "u1")


def write_nrrd(folder, unit):
    header = {"space": "RAS", "space directions": 2 * np.eye(3), "space units": [unit] * 3}
    nrrd.write(str(folder / "a.nrrd"), DATA, header)
    return folder / "a.nrrd"


def write_old_nrrd(folder, unit):
    nrrd.write(str(folder / "a.nrrd"), DATA, {"spacings": [2] * 3, "units": [unit] * 3})
    return folder / "a.nrrd"


def write_metaimage(folder, unit):
    header = f"NDims = 3\nDimSize = 5 6 7\nElementSpacing = 2 2 2\nDistanceUnits = {unit}\n"
    header += "ElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    (folder / "a.mha").write_bytes(header.encode() + DATA.tobytes())
    return folder / "a.mha"


def write_imagej(folder, unit):
    metadata = {"axes": "ZYX", "unit": unit, "spacing": 2}
    tifffile.imwrite(folder / "a.tif", DATA, imagej=True, resolution=(0.5, 0.5), metadata=metadata)
    return folder / "a.tif"


def write_ome(folder, unit):
    sizes = {f"PhysicalSize{axis}{key}": value for axis in "XYZ" for key, value in (("", 2), ("Unit", unit))}
    tifffile.imwrite(folder / "a.ome.tif", DATA, metadata={"axes": "ZYX", **sizes})
    return folder / "a.ome.tif"


WRITERS = [write_nrrd, write_old_nrrd, write_metaimage, write_imagej, write_ome]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(("unit", "mm"), [("micrometers", 1e-3), ("meters", 1e3), ("nm", 1e-6), ("MM", 1)])
def test_lengths_become_mm(tmp_path, write, unit, mm):
    image = load(write(tmp_path, unit))
    assert (image.calibrated, image.warnings) == (True, ())
    assert_allclose(image.spacing, 2 * mm)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(("unit", "warnings"), [("furlong", 1), ("pixel", 0)])
def test_an_unknown_unit_is_never_mm(tmp_path, write, unit, warnings):
    path = write(tmp_path, unit)
    image = load(path)
    assert (image.calibrated, image.spacing) == (False, (1, 1, 1))
    assert [unit in each for each in image.warnings] == [True] * warnings
    assert prepare(path, classes=2, spacing=(1, 2, 3)).image.spacing == (1, 2, 3)


def test_nrrd_units_may_differ_by_axis_of_the_world(tmp_path):
    directions = [[0, 0, 2], [300, 0, 0], [0, 0.4, 0]]
    header = {"space": "RAS", "space directions": directions, "space origin": [500, 1, 7]}
    nrrd.write(str(tmp_path / "a.nrrd"), DATA, header | {"space units": ["microns", "cm", "mm"]})
    assert_allclose(load(tmp_path / "a.nrrd").affine[:3], [[0, 0.3, 0, 0.5], [0, 0, 4, 10], [2, 0, 0, 7]])


def test_a_nifti_unit_code_that_is_not_defined(tmp_path):
    stored = nib.Nifti1Image(DATA, np.diag([2, 2, 2, 1]))
    stored.header["xyzt_units"] = 5
    stored.to_filename(tmp_path / "a.nii")
    assert not load(tmp_path / "a.nii").calibrated


def test_markups_in_an_unknown_unit_are_refused(tmp_path):
    markup = {"coordinateUnits": "furlong", "controlPoints": [{"label": "a", "position": [0, 0, 0]}]}
    (tmp_path / "a.mrk.json").write_text(json.dumps({"markups": [markup]}))
    with pytest.raises(InputError, match="furlong"):
        prepare(write_nrrd(tmp_path, "mm"), tmp_path / "a.mrk.json")


@pytest.mark.parametrize("spelling", ["um", "µm", "μm", "\\u00B5m", "Micron", "micrometre", " micrometers"])
def test_spellings_of_a_micron(spelling):
    assert mm_per_unit(spelling) == 1e-3
