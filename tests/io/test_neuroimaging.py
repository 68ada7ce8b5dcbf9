"""MINC, AFNI and PAR/REC."""

import gzip
import sys

import numpy as np
import pytest
from grids_for_tests import noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import netcdf_file

from isofront import InputError, load

DATA = noise((2, 4, 5, 6), "f4")
DIMENSIONS = {"time": (1.0, 0.0), "zspace": (3.0, -9.0), "yspace": (2.0, 5.0), "xspace": (-1.0, 7.0)}
MINC_AFFINE = np.array([[0, 0, -1, 7], [0, 2, 0, 5], [3, 0, 0, -9], [0, 0, 0, 1]])


def write_minc1(path, data, unit):
    names = list(DIMENSIONS)[-data.ndim :]
    with netcdf_file(path, "w") as file:
        for name, size in zip(names, data.shape, strict=True):
            file.createDimension(name, size)
            axis = file.createVariable(name, "i", ())
            (axis.step, axis.start), axis.spacing, axis.units = DIMENSIONS[name], "regular__", unit
        file.createVariable("image", "f", names)[:] = data
        for name in ("image-min", "image-max"):
            file.createVariable(name, "d", ())


def write_minc2(path, data, unit):
    names = list(DIMENSIONS)[-data.ndim :]
    with pytest.importorskip("h5py").File(path, "w") as file:
        for name, size in zip(names, data.shape, strict=True):
            axis = file.create_dataset(f"minc-2.0/dimensions/{name}", data=0)
            step, start = DIMENSIONS[name]
            axis.attrs.update(step=step, start=start, length=size, spacing=np.bytes_("regular__"), units=unit)
        file.create_dataset("minc-2.0/image/0/image", data=data).attrs["dimorder"] = np.bytes_(
            ",".join(names)
        )
        for name in ("image-min", "image-max"):
            file.create_dataset(f"minc-2.0/image/0/{name}", data=0.0)


@pytest.mark.parametrize("write", [write_minc1, write_minc2])
@pytest.mark.parametrize(("unit", "mm"), [("mm", 1), ("um", 1e-3)])
def test_minc(tmp_path, write, unit, mm):
    write(tmp_path / "a.mnc", DATA[0], unit)
    write(tmp_path / "4d.mnc", DATA, unit)
    for image, values in ((load(tmp_path / "a.mnc"), DATA[0]), (load(tmp_path / "4d.mnc", frame=1), DATA[1])):
        assert_array_equal(image.data, values, strict=True)
        assert_allclose(image.affine[:3], mm * MINC_AFFINE[:3])


def test_gzipped_minc(tmp_path):
    write_minc1(tmp_path / "a.mnc", DATA[0], "mm")
    (tmp_path / "a.mnc.gz").write_bytes(gzip.compress((tmp_path / "a.mnc").read_bytes()))
    assert_array_equal(load(tmp_path / "a.mnc.gz").data, DATA[0])


def test_without_h5py_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    (tmp_path / "a.mnc").write_bytes(b"\x89HDF\r\n\x1a\n")
    with pytest.raises(InputError, match=r'pip install ".\[minc\]"'):
        load(tmp_path / "a.mnc")


@pytest.mark.parametrize(("suffix", "pack"), [(".BRIK", bytes), (".BRIK.gz", gzip.compress)])
def test_afni(tmp_path, suffix, pack):
    data = noise((4, 5, 6))
    numbers = {
        "DATASET_RANK": [3, 1],
        "DATASET_DIMENSIONS": [4, 5, 6],
        "BRICK_TYPES": [1],
        "BRICK_FLOAT_FACS": [0.5],
        "DELTA": [1.0, 2.0, 3.0],
        "IJK_TO_DICOM_REAL": [1.0, 0, 0, 7, 0, 2, 0, 8, 0, 0, 3, 9],
    }
    blocks = [
        f"type = {'float' if isinstance(values[0], float) else 'integer'}-attribute\n"
        f"name = {name}\ncount = {len(values)}\n{' '.join(map(str, values))}"
        for name, values in numbers.items()
    ]
    blocks.append("type = string-attribute\nname = BYTEORDER_STRING\ncount = 10\n'LSB_FIRST~")
    (tmp_path / "a+orig.HEAD").write_text("\n\n".join(blocks) + "\n")
    (tmp_path / f"a+orig{suffix}").write_bytes(pack(data.tobytes("F")))
    for path in tmp_path.iterdir():
        image = load(path)
        assert_array_equal(image.data, data.astype("f4") / 2, strict=True)
        assert_allclose(image.affine[:3], [[-1, 0, 0, -7], [0, -2, 0, -8], [0, 0, 3, 9]])
        assert set(image.source.files) == set(tmp_path.iterdir())


def test_par_rec_with_its_slices_and_dynamics_stored_out_of_order(tmp_path):
    data = noise((4, 6, 3, 2), "u2")
    general = {
        "Max. number of slices/locations": "3",
        "Max. number of dynamics": "2",
        "Dynamic scan      <0=no 1=yes> ?": "1",
        "Max. number of echoes": "1",
        "Max. number of cardiac phases": "1",
        "Repetition time [ms]": "2000",
        "Diffusion         <0=no 1=yes> ?": "0",
        "Angulation midslice(ap,fh,rl)[degr]": "0 0 0",
        "Off Centre midslice(ap,fh,rl) [mm]": "0 0 0",
    }
    stored = [(2, 1), (0, 0), (1, 0), (2, 0), (0, 1), (1, 1)]
    rows = [
        f"{z + 1} 1 {t + 1} 1 0 2 {index} 16 100 4 6 10 {z + 1} 1 0 0 0 0 0 0 0 0 2.5 0.5 0 1 0 2 0.8 1.1"
        + " 0" * 11
        for index, (z, t) in enumerate(stored)
    ]
    version = "# CLINICAL TRYOUT             Research image export tool     V4"
    lines = [version, *(f".    {key} : {value}" for key, value in general.items()), "#", *rows]
    (tmp_path / "a.PAR").write_text("\n".join(lines) + "\n")
    (tmp_path / "a.REC").write_bytes(b"".join(data[..., z, t].tobytes("F") for z, t in stored))
    for path in tmp_path.iterdir():
        image = load(path, frame=1)
        assert_array_equal(image.data, data[..., 1].astype("f4") * np.float32([1, 2, 3]) + 10, strict=True)
        assert image.spacing == pytest.approx((0.8, 1.1, 3))
