"""Inputs and results for testing what isofront writes."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np
from grids_for_tests import TURN
from nibabel.affines import apply_affine, from_matvec
from threshold_model import Threshold

import isofront
from isofront.io import save_image
from isofront.phantoms import ball

LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}
BALL_ML = 4.18879
THICK = (0.8, 1.1, 3.0)
SHAPE = (44, 34, 14)
OFF_CENTRE = (2.0, -1.5, 1.0)
AFFINE = from_matvec(TURN @ np.diag(np.multiply(THICK, (1, -1, 1))), (12.5, -40.0, 7.25))
CENTRE = apply_affine(AFFINE, (np.array(SHAPE) - 1) / 2 + np.divide(OFF_CENTRE, THICK))


@cache
def oblique_ball(noise=0.0):
    """An image on an oblique, flipped, thick-slice grid, whose ball lies at `CENTRE`, and its strokes."""
    phantom = ball(THICK, SHAPE, centre=OFF_CENTRE, noise=noise)
    return replace(phantom.image, affine=AFFINE, placed=True), phantom.seeds


def ball_result(**options):
    return isofront.segment(*oblique_ball(), **{"method": Threshold(), **options})


def write_ball(folder, name="image.nii.gz", seeds_name="seeds.nii.gz", noise=0.0):
    image, seeds = oblique_ball(noise)
    folder.mkdir(parents=True, exist_ok=True)
    return save_image(image, folder / name), save_image(replace(image, data=seeds), folder / seeds_name)


def small_disc(radius=6.0, seed=0):
    return ball((1, 1), (24, 24), radius=radius, noise=4, seed=seed)


def write_discs(folder, count):
    """000.nii, 000_seeds.nii, 001.nii and so on, which differ in their noise and a little in size."""
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        phantom = small_disc(6 + 0.3 * np.sin(index), index)
        save_image(phantom.image, folder / f"{index:03}.nii")
        save_image(replace(phantom.image, data=phantom.seeds), folder / f"{index:03}_seeds.nii")
    return folder


def read_rows(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def contents(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name[0] != "."
    }


def assert_same_result(result, other):
    assert result.classes == other.classes
    assert np.array_equal(result.labels, other.labels)
    assert np.array_equal(result.partial, other.partial)
    assert all(np.array_equal(result.fractions[k], other.fractions[k]) for k in result.classes)
    assert result.volumes == other.volumes
