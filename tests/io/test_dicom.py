import shutil
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from dicom_files import PATIENT_ID, compress, enhanced, item, new_uid, save, slices
from grids_for_tests import OBLIQUE, noise, shifted, world
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.tag import Tag

from isofront import Image, InputError, load, save_image

REAL = Path(__file__).parents[3] / "shared/files/dicom"
DATA = noise((32, 36, 6))
AFFINE = OBLIQUE @ np.diag([1, -1, 1, 1])  # Right-handed, so that the slices rise along their normal.


def assert_is_the_scan(image, data=DATA):
    assert_allclose(image.data, data, rtol=1e-6)
    assert_allclose(image.affine, AFFINE, atol=1e-6)


def test_a_folder_or_any_of_its_files_gives_the_series(tmp_path):
    paths = save(slices(DATA, AFFINE, SliceThickness=7, SpacingBetweenSlices=9), tmp_path / "deep/down")
    (tmp_path / "notes.txt").write_text("Not DICOM.")
    shutil.copy(paths[2], tmp_path / "deep/copy")
    for path in (tmp_path / "deep/down", paths[3]):
        image = load(path)
        assert_is_the_scan(image)
        assert image.source.files == tuple(paths)
    assert_is_the_scan(load(tmp_path))
    assert (image.modality, image.source.series) == ("MR", "1")
    assert_is_the_scan(load(image.source))
    assert "Secret" not in repr(image) + repr(image.source)
    assert PATIENT_ID not in repr(image) + repr(image.source)


def test_slices_are_ordered_by_position_not_by_number(tmp_path):
    datasets = slices(DATA, AFFINE)
    for dataset, number in zip(datasets, (6, 1, 5, 2, 4, 3), strict=True):
        dataset.InstanceNumber = number
    save(datasets, tmp_path)
    assert_is_the_scan(load(tmp_path))


def test_several_series_are_listed_and_never_picked(tmp_path):
    save(slices(DATA, AFFINE, number=3, SeriesDescription="T1 axial"), tmp_path, "A")
    save(slices(DATA + 1, AFFINE, number=4, SeriesDescription="T2"), tmp_path, "B")
    save(slices(DATA[..., :1], np.eye(4), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), tmp_path, "C")
    (tmp_path / "README").write_text("Not DICOM.")
    with pytest.raises(InputError, match=r"(?s)3 series.*--series.*3  MR  32 × 36 × 6  T1 axial.*4  MR"):
        load(tmp_path)
    with pytest.raises(InputError, match=r"(?s)no series '9'.*T2"):
        load(tmp_path, series=9)
    for choice in (3, "t1 axial", new_uid("series", 3)):
        assert_is_the_scan(load(tmp_path, series=choice))
    assert_is_the_scan(load(tmp_path, series="4"), DATA + 1)


def test_a_series_in_two_orientations_is_two_choices(tmp_path):
    other = slices(DATA[..., :2], np.eye(4))
    save(slices(DATA, AFFINE) + other, tmp_path)
    with pytest.raises(InputError, match=r"(?s)1/1.*1/2"):
        load(tmp_path)
    assert_is_the_scan(load(tmp_path, series="1/1"))
    for dataset in other:
        dataset.ImageType = ["DERIVED", "SECONDARY", "LOCALIZER"]
    save(slices(DATA, AFFINE) + other, tmp_path)
    assert_is_the_scan(load(tmp_path))


def test_a_missing_slice_is_named(tmp_path):
    paths = save(slices(DATA, AFFINE), tmp_path)
    paths[3].unlink()
    with pytest.raises(
        InputError, match=rf"gap of 6 mm between {paths[2].name}.*{paths[4].name}.*3 mm apart"
    ):
        load(tmp_path)


@pytest.mark.parametrize(
    ("offsets", "even"), [((0, 0.6, 1.3, 1.9, 2.5, 3.1), True), ((0, 2, 4, 6, 9, 12), False)]
)
def test_rounded_positions_pass_and_uneven_ones_do_not(tmp_path, offsets, even):
    datasets = slices(DATA, np.eye(4))
    for dataset, offset in zip(datasets, offsets, strict=True):
        dataset.ImagePositionPatient = [0, 0, offset]
    save(datasets, tmp_path)
    if even:
        assert load(tmp_path).spacing[2] == pytest.approx(0.62)
    else:
        with pytest.raises(InputError, match="gap of 3 mm"):
            load(tmp_path)


def test_a_ball_stays_round_under_gantry_tilt(tmp_path):
    tilt = np.radians(25)
    affine = np.array([[1, 0, 0, -15], [0, np.cos(tilt), 0, -15], [0, np.sin(tilt), 1, -25], [0, 0, 0, 1]])
    ball = np.linalg.norm(world(Image(np.empty((32, 34, 40)), affine)), axis=-1) < 10
    save(slices(ball.astype("i2"), affine, "CT"), tmp_path)
    image = load(tmp_path)
    assert image.data.sum() * image.voxel_size == pytest.approx(4189, rel=0.01)
    assert_allclose(np.cov(world(image)[image.data > 0].T), 20 * np.eye(3), atol=0.4)


@pytest.mark.parametrize("multi_frame", [False, True])
def test_each_slice_has_its_own_slope(tmp_path, multi_frame):
    datasets, slopes = slices(DATA, AFFINE, "PT", Units="BQML"), np.array([1, 0.5, 2e-4, 3, 700, 1.25])
    for dataset, slope in zip(datasets, slopes, strict=True):
        dataset.update({"RescaleSlope": slope, "RescaleIntercept": 0})
    save([enhanced(datasets, [3, 0, 5, 1, 4, 2])] if multi_frame else datasets, tmp_path)
    image = load(tmp_path)
    assert_is_the_scan(image, DATA * slopes)
    assert image.unit == "Bq/mL"


def test_ct_is_in_hounsfield_units_and_monochrome1_is_not_inverted(tmp_path):
    save(slices(DATA, AFFINE, "CT", RescaleSlope=1, RescaleIntercept=-1024), tmp_path / "ct")
    save(slices(DATA, AFFINE, "PT", PhotometricInterpretation="MONOCHROME1"), tmp_path / "pet")
    assert_is_the_scan(load(tmp_path / "ct"), DATA - 1024)
    assert load(tmp_path / "ct").unit == "HU"
    assert_is_the_scan(load(tmp_path / "pet"))
    assert load(tmp_path / "pet").photometric == "MONOCHROME1"


@pytest.mark.parametrize("dtype", ["i2", "u2"])
@pytest.mark.parametrize(
    "syntax", [uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless]
)
def test_compressed_series_equal_the_plain_one(tmp_path, syntax, dtype):
    data = noise(DATA.shape, dtype) * 200
    datasets = slices(data, AFFINE)
    for dataset in datasets:
        compress(dataset, syntax)
    save(datasets, tmp_path)
    assert_is_the_scan(load(tmp_path), data)


def test_a_deflated_series(tmp_path):
    datasets = slices(DATA, AFFINE)
    for dataset in datasets:
        dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    save(datasets, tmp_path)
    assert_is_the_scan(load(tmp_path))


def test_files_without_a_preamble(tmp_path):
    for index, dataset in enumerate(slices(DATA, AFFINE)):
        del dataset.file_meta
        dataset.save_as(tmp_path / str(index), implicit_vr=True)
    assert_is_the_scan(load(tmp_path))


def test_a_time_series_asks_for_a_frame(tmp_path):
    datasets = [
        each for time in range(3) for each in slices(DATA + time, AFFINE, TemporalPositionIdentifier=time)
    ]
    for index, dataset in enumerate(datasets):
        dataset.SOPInstanceUID = new_uid(index)
    paths = save(datasets, tmp_path)
    with pytest.raises(InputError, match=r"3 volumes.*--frame"):
        load(tmp_path)
    assert_is_the_scan(load(tmp_path, frame=2), DATA + 2)
    assert load(tmp_path, frame=2).source.files == tuple(paths[12:])
    assert_is_the_scan(load(tmp_path, channel_axis=-1), DATA[..., None] + np.arange(3))
    paths[7].unlink()
    with pytest.raises(InputError, match="has 2 images, and others have 3"):
        load(tmp_path, frame=0)


def test_a_lone_slice_is_2d_and_a_radiograph_is_a_picture(tmp_path):
    (dataset,) = slices(DATA[..., :1], AFFINE)
    assert_is_the_scan(load(save([dataset], tmp_path)[0]), DATA[..., 0])
    del dataset.ImagePositionPatient, dataset.ImageOrientationPatient
    image = load(save([dataset], tmp_path)[0])
    assert_array_equal(image.data, DATA[..., 0].T)
    assert image.spacing == pytest.approx((1.1, 0.8))
    assert not image.placed


@pytest.mark.parametrize("length", [0, 100, 200, 600, -100])
def test_a_truncated_end_slice_is_not_passed_over(tmp_path, length):
    last = save(slices(DATA, AFFINE), tmp_path)[-1]
    last = last.rename(last.with_suffix(".dcm"))
    last.write_bytes(last.read_bytes()[:length])
    with pytest.raises(InputError, match=last.name):
        load(tmp_path)


def test_a_header_past_the_limit_is_refused(tmp_path):
    save(slices(DATA[..., :1], AFFINE, Rows=60000, Columns=60000), tmp_path)
    with pytest.raises(InputError, match="limit"):
        load(tmp_path)


def test_zipped_dicom_and_a_dicomdir_give_the_series(tmp_path):
    paths = save(slices(DATA, AFFINE), tmp_path / "disc/IMAGES")
    records = [item(DirectoryRecordType="IMAGE", ReferencedFileID=["IMAGES", path.name]) for path in paths]
    index = item(DirectoryRecordSequence=records)
    index.file_meta = FileMetaDataset(
        item(MediaStorageSOPClassUID=uid.MediaStorageDirectoryStorage, MediaStorageSOPInstanceUID=new_uid(0))
    )
    index.save_as(tmp_path / "disc/DICOMDIR", implicit_vr=True, enforce_file_format=True)
    packed = Path(shutil.make_archive(tmp_path / "scan", "zip", tmp_path / "disc"))
    (tmp_path / "disc/IMAGES").rename(tmp_path / "disc/images")
    save(slices(DATA, AFFINE, number=2), tmp_path / "disc/not listed")
    assert_is_the_scan(load(tmp_path / "disc/DICOMDIR"))
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("__MACOSX/._IM1.dcm", "A resource fork.")
        archive.writestr("README.txt", "Not DICOM.")
    image = load(packed)
    assert_is_the_scan(image)
    assert image.source.files == (packed,)


def test_faults_in_a_zip_file_are_named(tmp_path):
    paths = save(slices(DATA, AFFINE), tmp_path / "scan")
    paths[3].unlink()
    packed = Path(shutil.make_archive(tmp_path / "scan", "zip", tmp_path / "scan"))
    with pytest.raises(InputError, match=f"gap of 6 mm between {paths[2].name}"):
        load(packed)
    packed.write_bytes(packed.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"scan.zip.*truncated"):
        load(packed)
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("notes.txt", "Not DICOM.")
    with pytest.raises(InputError, match="no DICOM"):
        load(packed)


def unplaced(dataset):
    del dataset.ImagePositionPatient, dataset.ImageOrientationPatient
    return dataset


def region(delta_x, delta_y, unit_x=3, corner=(31, 35)):
    units = {"PhysicalUnitsXDirection": unit_x, "PhysicalUnitsYDirection": 3}
    box = {"RegionLocationMaxX1": corner[0], "RegionLocationMaxY1": corner[1]}
    return item(PhysicalDeltaX=delta_x, PhysicalDeltaY=delta_y, **units, **box)


@pytest.mark.parametrize(
    ("regions", "spacing"),
    [
        ([region(0.02, 0.03)], (0.3, 0.2)),
        ([region(0.004, 0.05, unit_x=4), region(0.02, -0.03), region(0.02, 0.03)], (0.3, 0.2)),
        ([region(0.02, 0.03), region(0.01, 0.01)], None),
        ([region(0.02, 0.03, corner=(31, 50))], (0.3, 0.2)),  # Cropped.
        ([region(0.02, 0.03, corner=(63, 71))], None),  # Scaled down.
    ],
)
def test_ultrasound_is_calibrated_by_its_regions(tmp_path, regions, spacing):
    dataset = unplaced(*slices(DATA[..., :1], AFFINE, Modality="US", SequenceOfUltrasoundRegions=regions))
    del dataset.PixelSpacing
    image = load(save([dataset], tmp_path)[0])
    assert (image.calibrated, len(image.warnings)) == (spacing is not None, spacing is None)
    assert image.spacing == pytest.approx(spacing or (1, 1))


def one_file(modality="CT", **attributes):
    """All the slices as the frames of a file that has no functional groups."""
    dataset = slices(DATA, AFFINE, modality, **attributes)[0]
    dataset.set_pixel_data(np.ascontiguousarray(DATA.T), "MONOCHROME2", 16)
    return dataset


def test_cone_beam_ct_in_one_file_is_one_volume(tmp_path):
    assert_is_the_scan(load(save([one_file(SpacingBetweenSlices=3)], tmp_path)[0]))
    downwards = load(save([one_file(SpacingBetweenSlices=-3)], tmp_path)[0])
    assert_array_equal(downwards.data, DATA[..., ::-1])
    assert_allclose(downwards.affine, shifted(AFFINE, (0, 0, -5)), atol=1e-6)
    image = load(save([unplaced(one_file(SpacingBetweenSlices=3))], tmp_path)[0])
    assert_array_equal(image.data, DATA.T)
    assert (image.spacing, image.placed) == (pytest.approx((3, 1.1, 0.8)), False)


def test_a_cine_loop_is_not_a_volume(tmp_path):
    loop = one_file("MR", SpacingBetweenSlices=3, FrameTime=40, FrameIncrementPointer=Tag("FrameTime"))
    with pytest.raises(InputError, match="6 volumes"):
        load(save([loop], tmp_path)[0])


def test_a_modality_look_up_table_replaces_the_slope(tmp_path):
    table = item(ModalityLUTType="HU")
    table.add_new("LUTDescriptor", "SS", [200, -100, 16])
    table.add_new("LUTData", "OW", (np.arange(200, dtype="<u2") ** 2).tobytes())
    save(
        slices(DATA, AFFINE, "CT", ModalityLUTSequence=[table], RescaleSlope=2, RescaleIntercept=7), tmp_path
    )
    image = load(tmp_path)
    assert_is_the_scan(image, np.minimum(DATA + 100.0, 199) ** 2)
    assert image.unit == "HU"


@pytest.mark.parametrize("word", ["MOSAIC", "VFRAME"])
def test_a_mosaic_is_refused(tmp_path, word):
    save(slices(DATA[..., :1], AFFINE, ImageType=["ORIGINAL", "PRIMARY", "M", word]), tmp_path)
    with pytest.raises(InputError, match=r"mosaic.*dcm2niix"):
        load(tmp_path)


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("empty_element", [False, True])
def test_a_private_object_without_pixels_is_passed_over(tmp_path, number, empty_element):
    paths = save(slices(DATA, AFFINE), tmp_path)
    (private,) = slices(DATA[:4, :4, :1], np.eye(4), number=number, SOPClassUID="1.3.46.670589.11.0.0.12.2")
    private.PixelData = b""
    if not empty_element:
        del private.PixelData
    save([private], tmp_path, "XX")
    assert_is_the_scan(load(tmp_path))
    assert_is_the_scan(load(paths[0]))


def test_previews_among_dicom_files_are_not_slices(tmp_path):
    save(slices(DATA, AFFINE), tmp_path / "series")
    for number in range(3):
        save_image(Image(noise((4, 5), "u1")), tmp_path / f"preview{number}.png")
    assert_is_the_scan(load(tmp_path))


@pytest.mark.skipif(not REAL.exists(), reason="The real series are not here.")
def test_real_series_match_another_converter():
    references = sorted(REAL.glob("*/reference.nii.gz"))
    assert references
    for path in references:
        image = load(path.parent / "series")
        ours = nib.as_closest_canonical(nib.Nifti1Image(image.data, image.affine))
        theirs = nib.as_closest_canonical(nib.squeeze_image(nib.load(path)))
        assert_allclose(ours.get_fdata(), theirs.get_fdata(), rtol=1e-6)
        assert_allclose(ours.affine, theirs.affine, atol=1e-3)
