"""A DICOM export refers to the very frames that were read, wherever they are kept."""

import shutil
import zipfile

import numpy as np
import pydicom
import pytest
from dicom_files import enhanced, item, save, slices
from threshold_model import Threshold

import isofront

AFFINE = np.diag([-1.0, -1.0, 2.0, 1.0])
BLOCK = np.zeros((12, 13, 4), np.int16)
BLOCK[3:8, 4:9, 1:3] = 1


def exported(image, folder, export="rtstruct"):
    result = isofront.segment(image, 2 - BLOCK, method=Threshold())
    reloaded = isofront.load_result(result.save(folder / "first"))
    return reloaded.save(folder / "second", export=export)


def references(folder):
    contours = pydicom.dcmread(folder / "rtstruct.dcm").ROIContourSequence[0].ContourSequence
    return [contour.ContourImageSequence[0] for contour in contours]


@pytest.mark.parametrize("frame", [0, 2])
def test_one_frame_of_an_enhanced_4d_file(tmp_path, frame):
    stored = np.random.default_rng(0).permutation(12).tolist()
    merged = enhanced([each for time in range(3) for each in slices(100 * BLOCK + time, AFFINE)], stored)
    for groups, index in zip(merged.PerFrameFunctionalGroupsSequence, stored, strict=True):
        groups.FrameContentSequence = [item(TemporalPositionIndex=index // 4 + 1)]
    image = isofront.load(save([merged], tmp_path / "scan")[0], frame=frame)
    assert image.data.min() == frame
    numbers = [each.ReferencedFrameNumber for each in references(exported(image, tmp_path))]
    assert [stored[number - 1] for number in numbers] == [4 * frame + 1, 4 * frame + 2]


def test_a_series_in_a_zip_file_among_others(tmp_path):
    wanted = slices(100 * BLOCK, AFFINE, number=2)
    save(slices(BLOCK, AFFINE) + wanted, tmp_path / "scan")
    image = isofront.load(shutil.make_archive(tmp_path / "scan", "zip", tmp_path / "scan"), series=2)
    folder = exported(image, tmp_path, ["rtstruct", "dicom-seg"])
    found = [each.ReferencedSOPInstanceUID for each in references(folder)]
    assert found == [each.SOPInstanceUID for each in wanted[1:3]]
    with zipfile.ZipFile(tmp_path / "drawn.zip", "w") as archive:
        archive.write(folder / "seg.dcm", "seg.dcm")
    assert isofront.compare(isofront.Image(BLOCK, AFFINE), tmp_path / "drawn.zip")[1].dice == 1


def test_cone_beam_ct_in_one_file(tmp_path):
    dataset = slices(BLOCK, AFFINE, "CT", SpacingBetweenSlices=2)[0]
    dataset.set_pixel_data(np.ascontiguousarray(100 * BLOCK.T), "MONOCHROME2", 16)
    folder = exported(save([dataset], tmp_path / "scan")[0], tmp_path)
    assert [each.ReferencedFrameNumber for each in references(folder)] == [2, 3]
