"""The files that the manual's examples name. The scans have an object at voxel (40, 52, 17)."""

import json
import shutil
from dataclasses import replace

import numpy as np
from dicom_files import item, save, slices, structure_set
from scipy import ndimage

import isofront
from isofront import phantoms

CENTRE = np.array([40, 52, 17])
AFFINE = np.diag([1.0, 1.0, 2.0, 1.0])


def write_samples(folder):
    ball = phantoms.ball((1, 1, 2), (72, 80, 28), centre=(4.5, 12.5, 7))
    brain = phantoms.brain(6.0, shading=0.2)
    scan, t1 = ball.image, brain.image
    strokes = replace(scan, data=ball.seeds, styles={1: isofront.ClassStyle("Tumour")})
    mask = replace(t1, data=brain.mask)
    images = {
        "scan.nii.gz": scan,
        "strokes.nii.gz": strokes,
        "dabs.nii.gz": replace(scan, data=ball.seeds == 1),
        "t1.nii.gz": t1,
        "t2.nii.gz": replace(t1, data=(250 - t1.data) * brain.mask),
        "brain.nii.gz": mask,
        "cells.tif": isofront.Image(phantoms.nuclei().image.data[:144, :144]),
        "scans/p01.nii.gz": scan,
        "scans/p01_seeds.nii.gz": strokes,
        "bids/sub-01/anat/sub-01_T1w.nii.gz": t1,
        "bids/derivatives/masks/sub-01/anat/sub-01_desc-brain_mask.nii.gz": mask,
    }
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        isofront.save_image(image, folder / name)
    texts = {
        "bids/dataset_description.json": json.dumps({"Name": "Sample", "BIDSVersion": "1.9.0"}),
        "study.csv": 'name,image,point\np01,scans/p01.nii.gz,"1:40,52,17"\n',
        "labels.txt": '1 255 0 0 1 1 1 "Tumour"\n2 0 255 0 1 1 1 "Muscle"\n',
        "tumour.mrk.json": _markups(),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    saved = isofront.segment(scan, ball.seeds).save(folder / "earlier", export="slicer")
    shutil.move(saved / "labels.seg.nrrd", folder / "strokes.seg.nrrd")
    shutil.rmtree(saved)
    _write_pet(folder, ball.fractions[1])


def _markups():
    point = {"label": "Tumour-1", "position": (AFFINE[:3, :3] @ CENTRE).tolist()}
    return json.dumps(
        {"markups": [{"type": "Fiducial", "coordinateSystem": "RAS", "controlPoints": [point]}]}
    )


def _write_pet(folder, lesion):
    """SUV is the stored value over 2,500."""
    uptake = ndimage.gaussian_filter(1 + 5 * lesion, (2, 2, 1))
    uptake += np.random.default_rng(0).normal(0, 0.1, uptake.shape)
    attributes = {
        "Units": "BQML",
        "DecayCorrection": "ADMIN",
        "CorrectedImage": ["DECY", "ATTN"],
        "PatientWeight": 70,
        "RadiopharmaceuticalInformationSequence": [item(RadionuclideTotalDose=175e6)],
    }
    save(slices((2500 * uptake).astype(np.int16), AFFINE, "PT", **attributes), folder / "pet")
    isofront.save_image(isofront.Image(uptake, AFFINE), folder / "pet.nii.gz")
    square = np.array([(-3, -3, 0), (3, -3, 0), (3, 3, 0), (-3, 3, 0)]) + AFFINE[:3, :3] @ CENTRE
    structure_set(folder / "RS.dcm", {"GTV": [square], "Liver": [square - (25, 30, 0)]})
