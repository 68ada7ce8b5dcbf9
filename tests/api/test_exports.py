"""Each export is read back by another library, from an oblique, flipped, thick-slice input."""

from dataclasses import replace

import dicom_files
import nibabel as nib
import numpy as np
import PIL.Image
import pydicom
import pytest
import SimpleITK as sitk  # noqa: N813
from nibabel.affines import apply_affine
from output_cases import AFFINE, BALL_ML, CENTRE, ball_result, oblique_ball, read_rows, write_ball
from skimage.measure import points_in_poly
from threshold_model import Threshold

import isofront
from isofront import ClassStyle, InputError
from isofront.io import save_image
from isofront.io.export.bids import derivative_name
from isofront.phantoms import ball

TO_LPS = np.array([-1, -1, 1])
NAMES = {1: ClassStyle('Tümör "A"', (200, 30, 90))}


def itk_centre(path, label):
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(sitk.ReadImage(path))
    return shapes.GetCentroid(label)


def labelled_points(result, number=1):
    """In LPS."""
    image = result.image
    voxels = np.argwhere(np.atleast_3d(result.labels.reshape(image.shape)) == number)
    return apply_affine(image.affine, voxels) * TO_LPS


def test_slicer(tmp_path):
    slicerio = pytest.importorskip("slicerio")
    result = ball_result(names={1: ClassStyle("Tumour", (200, 30, 90))})
    path = str(result.save(tmp_path, export="slicer") / "labels.seg.nrrd")
    read = slicerio.read_segmentation(path)
    first = read["segments"][0]
    assert (first["name"], first["labelValue"]) == ("Tumour", 1)
    assert np.multiply(first["color"], 255) == pytest.approx((200, 30, 90), abs=0.01)
    voxels = np.argwhere(read["voxels"] == 1)
    assert list(first["extent"]) == np.column_stack([voxels.min(axis=0), voxels.max(axis=0)]).ravel().tolist()
    assert np.allclose(apply_affine(read["ijkToLPS"], voxels), labelled_points(result), atol=1e-4)
    assert itk_centre(path, 1) == pytest.approx(CENTRE * TO_LPS, abs=0.2)


def test_slicer_overlays_a_picture_as_itk_reads_it(tmp_path):
    phantom = ball((1, 1), (40, 56), centre=(3, -9), noise=0)
    PIL.Image.fromarray(phantom.image.data.astype(np.uint8)).save(tmp_path / "a.png")
    out = isofront.segment(tmp_path / "a.png", phantom.seeds, method=Threshold()).save(
        tmp_path / "o", export="slicer"
    )
    assert itk_centre(out / "labels.seg.nrrd", 1) == pytest.approx((*itk_centre(out / "labels.png", 1), 0))


@pytest.mark.parametrize(("export", "file"), [("slicer", "labels.seg.nrrd"), ("itksnap", "labels.nii.gz")])
def test_names_and_colours_come_back_as_seeds(tmp_path, export, file):
    out = ball_result(names={1: ClassStyle("Tümör, left", (200, 30, 90))}).save(tmp_path, export=export)
    again = isofront.segment(oblique_ball()[0], out / file, method=Threshold())
    assert again.styles[1] == ClassStyle("Tümör, left", (200, 30, 90))


def test_itksnap(tmp_path):
    out = ball_result(names=NAMES).save(tmp_path, export="itksnap")
    assert "\n1 200 30 90 1 1 1 \"Tümör 'A'\"\n" in (out / "labels.txt").read_text("utf-8")
    assert itk_centre(out / "labels.nii.gz", 1) == pytest.approx(CENTRE * TO_LPS, abs=0.2)


@pytest.mark.parametrize("suffix", ["stl", "ply", "obj"])
@pytest.mark.parametrize("mirror", [1, -1])
def test_surfaces_are_closed_face_outward_and_hold_the_ball(tmp_path, suffix, mirror):
    trimesh = pytest.importorskip("trimesh")
    image, seeds = oblique_ball()
    image = replace(image, affine=np.diag([1, 1, mirror, 1]) @ AFFINE)
    out = isofront.segment(image, seeds, method=Threshold(margin=14)).save(tmp_path, export=suffix)
    (path,) = out.glob("surface-*")
    mesh, centre = trimesh.load_mesh(path), CENTRE * TO_LPS * (1, 1, mirror)
    assert mesh.is_volume
    assert mesh.volume / 1000 == pytest.approx(BALL_ML, rel=0.005)
    assert mesh.center_mass == pytest.approx(centre, abs=0.1)
    assert np.linalg.norm(mesh.vertices - centre, axis=1) == pytest.approx(10, abs=0.5)
    assert b"SPACE=LPS" in path.read_bytes()[:80]


def test_contours_lie_on_the_ball_in_the_thick_slices(tmp_path):
    rows = read_rows(
        ball_result(method=Threshold(margin=14)).save(tmp_path, export="contours") / "contours.csv"
    )
    points = np.array([[float(row[f"{axis}_mm"]) for axis in "xyz"] for row in rows])
    assert np.linalg.norm(points - CENTRE, axis=1) == pytest.approx(10, abs=0.4)
    assert len({(row["contour"], row["k"]) for row in rows}) == len({row["k"] for row in rows}) >= 6


def test_contours_of_a_2d_array(tmp_path):
    phantom = ball((1, 1), (40, 56), centre=(3, -9), noise=0)
    result = isofront.segment(phantom.image.data, phantom.seeds, method=Threshold())
    rows = read_rows(result.save(tmp_path, export="contours") / "contours.csv")
    assert list(rows[0]) == ["label", "contour", "hole", "i", "j"]
    assert [np.hypot(float(row["i"]) - 22.5, float(row["j"]) - 18.5) for row in rows] == pytest.approx(
        [10] * len(rows), abs=0.15
    )


@pytest.fixture(params=["classic", "tilted", "enhanced", "anonymised", "one slice"])
def from_dicom(request, tmp_path):
    """A hollow ball as class 300, segmented from a series, and that series' datasets."""
    image, seeds = oblique_ball()
    data, affine = image.data.astype(np.int16), AFFINE.copy()
    data[27:30, 14:17] = 100
    seeds = np.array([0, 300, 7])[seeds] * (data == image.data.astype(np.int16))
    if request.param == "tilted":
        affine[:3, 2] += 0.9 * affine[:3, 1]
    datasets = dicom_files.slices(
        data, affine, SpecificCharacterSet="ISO_IR 100", ReferringPhysicianName="Müller^A"
    )
    stored = [dicom_files.enhanced(datasets, np.random.default_rng(0).permutation(len(datasets)))]
    if request.param == "enhanced":
        for frame in stored[0].PerFrameFunctionalGroupsSequence:  # As Philips has it.
            frame.update(stored[0].SharedFunctionalGroupsSequence[0])
        stored[0].SharedFunctionalGroupsSequence = [pydicom.Dataset()]
        stored[0].update({"PatientName": dicom_files.PATIENT_NAME, "PatientID": dicom_files.PATIENT_ID})
    else:
        stored = datasets
    if request.param == "anonymised":
        for dataset in stored:
            del dataset.PatientBirthDate, dataset.StudyID, dataset.AccessionNumber, dataset.SliceThickness
            del dataset.FrameOfReferenceUID
    if request.param == "one slice":
        stored = [datasets[int(seeds.sum(axis=(0, 1)).argmax())]]
    dicom_files.save(stored, tmp_path / "series")
    result = isofront.segment(
        tmp_path / "series", isofront.Image(seeds, affine), names={300: NAMES[1]}, method=Threshold()
    )
    return result, {str(dataset.SOPInstanceUID): dataset for dataset in stored}


def position_of(reference, sources):
    source = sources[reference.ReferencedSOPInstanceUID]
    if "ReferencedFrameNumber" in reference:
        source = source.PerFrameFunctionalGroupsSequence[
            reference.ReferencedFrameNumber - 1
        ].PlanePositionSequence[0]
    return np.array(source.ImagePositionPatient, float)


def assert_same_patient(dataset, sources):
    source = next(iter(sources.values()))
    for keyword in (
        "PatientName",
        "PatientID",
        "StudyInstanceUID",
        "FrameOfReferenceUID",
        "ReferringPhysicianName",
    ):
        assert dataset[keyword].value == source.get(keyword, dataset[keyword].value) != ""
    assert dataset.SeriesInstanceUID != source.SeriesInstanceUID


def sorted_points(points):
    return points[np.argsort(points @ (1, np.e, np.pi))]


def test_dicom_seg(from_dicom, tmp_path):
    result, sources = from_dicom
    seg = pydicom.dcmread(result.save(tmp_path / "out", export="dicom-seg") / "seg.dcm")
    assert_same_patient(seg, sources)
    assert isofront.compare(result, seg.filename)[1].true_volume == pytest.approx(result.label_volumes[300])
    assert seg.SegmentationType == "BINARY"
    assert [each.SegmentLabel for each in seg.SegmentSequence] == [NAMES[1].name]
    shared, points = seg.SharedFunctionalGroupsSequence[0], []
    along, down = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3)).astype(float)
    steps = np.array([down, along]) * np.array(shared.PixelMeasuresSequence[0].PixelSpacing, float)[:, None]
    for frame, pixels in zip(
        seg.PerFrameFunctionalGroupsSequence, seg.pixel_array.reshape(-1, seg.Rows, seg.Columns), strict=True
    ):
        position = np.array(frame.PlanePositionSequence[0].ImagePositionPatient, float)
        assert position == pytest.approx(
            position_of(frame.DerivationImageSequence[0].SourceImageSequence[0], sources)
        )
        points += list(position + np.argwhere(pixels) @ steps)
    assert np.allclose(
        sorted_points(np.array(points)), sorted_points(labelled_points(result, 300)), atol=1e-3
    )


def test_rtstruct(from_dicom, tmp_path):
    result, sources = from_dicom
    path = result.save(tmp_path / "out", export="rtstruct") / "rtstruct.dcm"
    plan = pydicom.dcmread(path)
    assert_same_patient(plan, sources)
    assert [(each.ROINumber, each.ROIName) for each in plan.StructureSetROISequence] == [(300, NAMES[1].name)]
    (structure,) = plan.ROIContourSequence
    assert structure.ROIDisplayColor == [200, 30, 90]
    to_index = np.linalg.inv(dicom_files.LPS @ result.image.affine)
    filled = np.zeros(np.atleast_3d(result.labels).shape, bool)
    centres = np.argwhere(np.ones(filled.shape[:2]))
    for contour in structure.ContourSequence:
        loop = apply_affine(
            to_index, np.reshape(contour.ContourData, (contour.NumberOfContourPoints, 3)).astype(float)
        )
        plane = apply_affine(to_index, position_of(contour.ContourImageSequence[0], sources))[2]
        assert loop[:, 2] == pytest.approx(plane, abs=1e-3)
        # A union, so the hole survives only if it is cut into its outline.
        filled[:, :, round(plane)] |= points_in_poly(centres, loop[:, :2]).reshape(filled.shape[:2])
    assert np.array_equal(filled, np.atleast_3d(result.labels) == 300)
    assert isofront.compare(result, path)[300].dice == 1


@pytest.mark.parametrize(("file", "order"), [("sub-01_T1w", (1, 2, 3)), ("sub-01_T2w", (3, 2, 1))])
def test_fast_and_bids_put_each_tissue_in_its_own_place(tmp_path, file, order):
    path, _ = write_ball(tmp_path, f"{file}.nii.gz")
    result = isofront.segment(
        path, classes=3, mask=np.ones(oblique_ball()[0].shape), method=Threshold(shading=2)
    )
    out = result.save(tmp_path / "out", export=["fast", "bids"])

    def stored(name):
        return np.asarray(nib.load(out / f"{name}.nii.gz").dataobj)

    for index, (tissue, number, bids_index) in enumerate(
        zip(("CSF", "GM", "WM"), order, (3, 1, 2), strict=True)
    ):
        assert np.array_equal(stored(f"{file}_pve_{index}"), result.fractions[number])
        assert np.array_equal(stored(f"sub-01_label-{tissue}_probseg"), result.fractions[number])
        for name, value in (
            (f"{file}_seg", index + 1),
            (f"{file}_pveseg", index + 1),
            ("sub-01_dseg", bids_index),
        ):
            assert np.array_equal(stored(name) == value, result.labels == number)
    assert np.allclose(stored(f"{file}_bias") * stored(f"{file}_restore"), result.image.data)
    table = read_rows(out / "sub-01_dseg.tsv", "\t")
    assert [(row["index"], row["abbreviation"]) for row in table] == [("1", "GM"), ("2", "WM"), ("3", "CSF")]
    assert itk_centre(out / f"{file}_seg.nii.gz", order.index(3) + 1) == pytest.approx(
        CENTRE * TO_LPS, abs=0.3
    )


def test_names_that_differ_only_in_punctuation_get_files_of_their_own(tmp_path):
    out = ball_result(names={1: "a-b", 2: "A B"}).save(tmp_path, export="bids")
    assert len(list(out.glob("*_probseg.nii.gz"))) == 2


@pytest.mark.parametrize(
    ("export", "words"), [("vtk", "no export 'vtk'"), ("stl", "2D image"), ("rtstruct", "read from DICOM")]
)
def test_an_impossible_export_writes_nothing(tmp_path, export, words):
    phantom = ball((1, 1))
    result = isofront.segment(
        save_image(phantom.image, tmp_path / "a.nii"), phantom.seeds, method=Threshold()
    )
    with pytest.raises(InputError, match=words):
        result.save(tmp_path / "out", export=export)
    assert not (tmp_path / "out").exists()


def test_a_cropped_series_cannot_be_referred_to(tmp_path):
    dicom_files.save(dicom_files.slices(oblique_ball()[0].data.astype(np.int16), AFFINE), tmp_path / "series")
    image = isofront.load(tmp_path / "series")
    result = isofront.segment(replace(image, data=image.data[2:]), classes=2, method=Threshold())
    with pytest.raises(InputError, match="no longer has the grid"):
        result.save(tmp_path / "out", export="dicom-seg")


@pytest.mark.parametrize("name", ["a\\b", "T1\\new", "two\\\\"])
def test_slicer_gets_the_objects_alone_under_their_own_names(tmp_path, name):
    result = ball_result(names={1: name})
    path = result.save(tmp_path, export="slicer") / "labels.seg.nrrd"
    read = sitk.ReadImage(path)
    assert (read.GetMetaData("Segment0_Name"), read.HasMetaDataKey("Segment1_Name")) == (name, False)
    assert np.array_equal(sitk.GetArrayFromImage(read).T, result.labels == 1)
    assert isofront.load(path).styles[1].name == name


def test_contours_keep_a_hundredth_of_a_tiny_pixel(tmp_path):
    phantom, affine = ball((1, 1)), np.diag([5e-5, 5e-5, 1, 1])
    affine[:2, 3] = 112.3456789  # A microscope's stage position.
    image = replace(phantom.image, affine=affine, placed=True)
    result = isofront.segment(image, phantom.seeds, method=Threshold())
    rows = read_rows(result.save(tmp_path, export="contours") / "contours.csv")
    index, x = np.array([(row["i"], row["x_mm"]) for row in rows], float).T
    assert (x - affine[0, 3]) / 5e-5 == pytest.approx(index, abs=0.01)


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("sub-01_ses-2_T1w", "sub-01_ses-2_label-GM_probseg"),
        ("sub-01_space-T1w_res-2_desc-preproc_T1w", "sub-01_space-T1w_res-2_label-GM_desc-preproc_probseg"),
        ("sub-01_trc-FDG_rec-osem_pet", "sub-01_rec-osem_label-GM_desc-petTrcFDG_probseg"),
        ("sub-01_inv-2_MP2RAGE", "sub-01_label-GM_desc-Inv2_probseg"),
        ("scan", "scan_label-GM_probseg"),
    ],
)
def test_bids_names_hold_only_a_segmentations_entities_in_order(stem, expected):
    assert derivative_name(stem, "probseg", "GM") == expected
