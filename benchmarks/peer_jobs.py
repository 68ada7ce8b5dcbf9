"""What a user would run instead of isofront. As a script it runs one job, with no other imports."""

import sys
import time
from pathlib import Path

import numpy as np


def read_and_write(scan, labels_path):
    import nibabel

    stored = nibabel.load(scan, mmap=False)
    labels = np.zeros_like(np.asarray(stored.dataobj), np.uint8)
    labels[tuple(slice(size // 2 - 10, size // 2 + 10) for size in labels.shape)] = 1
    nibabel.save(nibabel.Nifti1Image(labels, stored.affine), labels_path)


def n4(image, mask):
    """N4's default four levels of 50 iterations on SimpleITK images shrunk to 4 mm. Returns the log field."""
    import SimpleITK

    factors = [max(round(4 / step), 1) for step in image.GetSpacing()]
    corrector = SimpleITK.N4BiasFieldCorrectionImageFilter()
    corrector.Execute(SimpleITK.Shrink(image, factors), SimpleITK.Shrink(mask, factors))
    return corrector.GetLogBiasFieldAsImage(image)


def n4_with_files(scan, mask, corrected):
    import SimpleITK

    image, region = SimpleITK.ReadImage(scan, SimpleITK.sitkFloat32), SimpleITK.ReadImage(mask) > 0
    SimpleITK.WriteImage(image / SimpleITK.Exp(n4(image, region)), corrected)


def n4_atropos(cases, folder, output):
    """From a case's files to its labels and fractions as files. It prints the seconds spent between them."""
    import runpy
    from types import SimpleNamespace

    import ants

    image, mask = (ants.image_read(str(Path(folder, f"{name}.nii.gz"))) for name in ("image", "mask"))
    solve = runpy.run_path(str(Path(cases, "peers.py")))["n4_atropos"]
    began = time.perf_counter()
    labels, fractions = solve(
        SimpleNamespace(image=image.numpy(), mask=mask.numpy() > 0, spacing=image.spacing)
    )
    print(time.perf_counter() - began)
    for name, array in ({"labels": labels} | fractions).items():
        ants.image_write(image.new_image_like(array), str(Path(output, f"{name}.nii.gz")))


def watershed_table(picture):
    """scikit-image's usual recipe for touching nuclei. Returns their number."""
    from scipy import ndimage
    from skimage import feature, filters, measure, segmentation

    smooth = ndimage.gaussian_filter(picture.astype(np.float32), 1)
    inside = smooth > filters.threshold_otsu(smooth)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 1)
    parts = ndimage.label(inside)[0]
    radius = np.sqrt(np.median(np.bincount(parts.ravel())[1:]) / np.pi)
    peaks = feature.peak_local_max(depth, max(round(radius / 2), 2), labels=parts, exclude_border=False)
    markers = np.zeros(picture.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    columns = "area", "centroid", "intensity_mean", "intensity_max", "perimeter", "feret_diameter_max"
    found = segmentation.watershed(-depth, markers, mask=inside)
    return len(measure.regionprops_table(found, picture, columns)["area"])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
