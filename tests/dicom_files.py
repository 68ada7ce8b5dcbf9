"""Writing DICOM series for tests, from an array in (column, row, slice) order and its affine to RAS mm."""

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.valuerep import format_number_as_ds

PATIENT_NAME, PATIENT_ID = "Secret^Patient", "ID-4711-X"
LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
STORAGE = {
    "CT": uid.CTImageStorage,
    "MR": uid.MRImageStorage,
    "PT": uid.PositronEmissionTomographyImageStorage,
}
ENCODERS = {
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(
        pixels.view("u2"), lossless=True, bitspersample=16
    ),
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(
        pixels, codecformat="J2K", reversible=True
    ),
}


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def decimals(values):
    return [format_number_as_ds(float(value)) for value in np.ravel(values)]


def new_uid(*words):
    return uid.generate_uid(entropy_srcs=[str(word) for word in words])


def slices(data, affine, modality="MR", number=1, **attributes):
    """One dataset a slice."""
    lps = LPS @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    datasets = []
    for index in range(data.shape[2]):
        dataset = item(
            SOPClassUID=STORAGE[modality],
            StudyInstanceUID=new_uid("study"),
            SeriesInstanceUID=new_uid("series", number),
            FrameOfReferenceUID=new_uid("space"),
            PatientName=PATIENT_NAME,
            PatientID=PATIENT_ID,
            **dict.fromkeys(
                ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyTime"), ""
            ),
            StudyDate="20240101",
            Modality=modality,
            SeriesNumber=number,
            InstanceNumber=index + 1,
            ImagePositionPatient=decimals((lps @ [0, 0, index, 1])[:3]),
            ImageOrientationPatient=decimals((lps[:3, :2] / spacing[:2]).T),
            PixelSpacing=decimals(spacing[1::-1]),
            SliceThickness=decimals(spacing[2])[0],
        )
        dataset.file_meta = FileMetaDataset()
        dataset.set_pixel_data(np.ascontiguousarray(data[:, :, index].T), "MONOCHROME2", 8 * data.itemsize)
        dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = new_uid(number, index)
        dataset.update(attributes)
        datasets.append(dataset)
    return datasets


def enhanced(datasets, order):
    """The slices as the frames of one file, in the given order."""
    first = datasets[0]
    merged = item(**{each.keyword: each.value for each in first if "Patient" not in each.keyword[1:]})
    del merged.PixelSpacing
    merged.file_meta = FileMetaDataset()
    merged.set_pixel_data(np.stack([datasets[k].pixel_array for k in order]), "MONOCHROME2", first.BitsStored)
    merged.SOPClassUID = uid.EnhancedMRImageStorage
    merged.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
            PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing)],
        )
    ]
    merged.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=datasets[k].ImagePositionPatient)],
            PixelValueTransformationSequence=[
                item(RescaleSlope=datasets[k].get("RescaleSlope", 1), RescaleIntercept=0)
            ],
        )
        for k in order
    ]
    return merged


def compress(dataset, syntax):
    if syntax not in ENCODERS:
        dataset.compress(syntax)
        return
    dataset.PixelData = encapsulate([bytes(ENCODERS[syntax](dataset.pixel_array))])
    dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax


def save(datasets, folder, prefix="IM"):
    """Under names without a suffix, whose order is not that of the slices."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}{name:03}" for name in np.random.default_rng(0).permutation(len(datasets))]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def structure_set(path, structures, series_uid=None):
    """`structures` maps a name to its contours, each (points, 3) in RAS mm. They are numbered from 1."""
    series = [item(SeriesInstanceUID=series_uid)] if series_uid else []
    dataset = item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID=new_uid("structures"),
        Modality="RTSTRUCT",
        ReferencedFrameOfReferenceSequence=[
            item(
                FrameOfReferenceUID=new_uid("space"),
                RTReferencedStudySequence=[item(RTReferencedSeriesSequence=series)],
            )
        ],
        StructureSetROISequence=[item(ROINumber=n, ROIName=name) for n, name in enumerate(structures, 1)],
        ROIContourSequence=[
            item(
                ReferencedROINumber=number,
                ROIDisplayColor=[255, 10 * number, 0],
                ContourSequence=[
                    item(ContourGeometricType="CLOSED_PLANAR", ContourData=decimals(points * (-1, -1, 1)))
                    for points in contours
                ],
            )
            for number, contours in enumerate(structures.values(), 1)
        ],
    )
    dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path
