import numpy as np
import pytest
from skimage.measure import marching_cubes, points_in_poly

from isofront.arrays import whole_box
from isofront.image import Image
from isofront.measure.contours import class_contours
from isofront.measure.marching import Boundary
from isofront.measure.surfaces import class_surface
from isofront.segmentation import Segmentation


def two_classes(share):
    return np.array([share, 1 - share], np.float32)


def test_every_way_to_fill_a_cube_gives_a_closed_surface_that_faces_outward():
    for code in range(1, 256):
        region = (code >> np.arange(8) & 1).reshape(2, 2, 2) > 0
        boundary = Boundary(region, whole_box(region.shape), two_classes(region), 0, (0, 1, 2))
        faces = boundary.triangles()
        edges = list(zip(faces.ravel(), np.roll(faces, 1, axis=1).ravel(), strict=True))
        assert len(set(edges)) == len(edges)
        assert set(edges) == {edge[::-1] for edge in edges}
        assert np.linalg.det(boundary.points[faces]).sum() > 0
        assert (np.bincount(boundary.segments()[:, 0]) == 4).all()


def test_the_points_are_those_of_scikit_image():
    share = np.pad(np.random.default_rng(0).choice([0, 0.2, 0.45, 0.7, 1], (5, 6, 7)), 1)
    box = np.s_[1:6, 0:7, 1:9]
    points = Boundary(share[box] > 0.5, box, two_classes(share), 0, (0, 1, 2)).points
    theirs = marching_cubes(share, 0.5, method="lorensen")[0]
    assert sorted(points.round(4).tolist()) == sorted(theirs.round(4).tolist())


@pytest.mark.parametrize("axis", range(3))
def test_a_volumes_contours_come_by_slice_and_hold_just_its_voxels(axis):
    region = np.random.default_rng(axis).random((9, 10, 11)) < 0.7
    fractions = two_classes(region)
    found = Segmentation((1, 2), whole_box(region.shape), 2, fractions, -fractions, True, "")
    filled, slices = np.zeros_like(region.swapaxes(0, axis), int), []
    others = np.arange(3)
    others[[0, axis]] = others[[axis, 0]]
    for patch in class_contours(found, 1, axis).patches():
        loop = patch.keyholed()[:, others]
        assert np.ptp(loop[:, 0]) == 0
        slices.append(int(loop[0, 0]))
        filled[slices[-1]].flat += points_in_poly(np.argwhere(np.ones(filled.shape[1:])), loop[:, 1:])
    assert slices == sorted(slices)
    assert np.array_equal(filled.swapaxes(0, axis), region)


def test_a_class_with_no_voxel_has_no_contour_and_no_surface():
    fractions = two_classes(np.full((3, 4, 5), 0.2))
    found = Segmentation((1, 2), whole_box((3, 4, 5)), 2, fractions, -fractions, True, "")
    assert list(class_contours(found, 1, 2).patches()) == []
    assert class_surface(found, Image(fractions[0]), 1).volume == 0
