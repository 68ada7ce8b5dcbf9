"""Volumes of blurred lesions: isofront with default settings, beside the 41% threshold rule.

python benchmarks/lesions.py [NEMA_DICOM_FOLDER] [--scans N]
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

import isofront
from isofront import phantoms
from isofront.filters.smoothing import FWHM_PER_SIGMA
from isofront.phantoms.canvas import Canvas, dab, radius_in

NEMA_DIAMETERS = np.array([37, 28, 22, 17, 13, 10])
NEMA_CENTRES = [(122, 97, 42), (108, 120, 43), (80, 119, 42), (67, 95, 42), (82, 72, 42), (109, 73, 42)]


@dataclass(frozen=True)
class Scan:
    """`zones` numbers the neighbourhood of each lesion from 1. The background is the last class painted."""

    values: np.ndarray
    spacing: tuple
    seeds: np.ndarray
    zones: np.ndarray
    volumes: np.ndarray


def zones_around(lesions, spacing):
    """Each voxel within 12 mm of a numbered lesion takes the number of the nearest."""
    distance, nearest = ndimage.distance_transform_edt(lesions == 0, spacing, return_indices=True)
    return np.where(distance < 12, lesions[tuple(nearest)], 0)


def zone_sums(field, zones, spacing):
    return np.bincount(zones.ravel(), field.ravel())[1:] * np.prod(spacing)


def from_phantom(phantom):
    spacing, truth = phantom.image.spacing, phantom.fractions[1]
    zones = zones_around(ndimage.label(truth > 0)[0], spacing)
    return Scan(phantom.image.data, spacing, phantom.seeds, zones, zone_sums(truth, zones, spacing))


def errors(scan):
    """(2, lesions) in percent: isofront's, then the threshold rule's."""
    result = isofront.segment(scan.values, scan.seeds, spacing=scan.spacing)
    lesions = 1 - result.fractions[int(scan.seeds.max())]
    peaks = ndimage.maximum(scan.values, scan.zones, np.arange(scan.zones.max() + 1))
    parts, _ = ndimage.label((scan.values >= 0.41 * np.array(peaks)[scan.zones]) & (scan.zones > 0))
    thresholded = np.isin(parts, parts[(scan.seeds > 0) & (parts > 0)])
    found = [zone_sums(each, scan.zones, scan.spacing) for each in (lesions, thresholded)]
    return 100 * (np.array(found) / scan.volumes - 1)


def nema(folder):
    """One class for all six spheres. The centres are in the scanner's order: column, row, rising z."""
    image = isofront.load(folder)
    seeds, spheres = np.zeros((2, *image.shape), np.uint8)
    places = np.indices(image.shape, sparse=True)
    for number, ((x, y, z), diameter) in enumerate(zip(NEMA_CENTRES, NEMA_DIAMETERS, strict=True), start=1):
        seeds[x - 1 : x + 2, y, z] = seeds[x, y - 1 : y + 2, z] = 1
        spheres[radius_in(places, (x, y, z), diameter / 2 / np.array(image.spacing)) < 1] = number
    seeds[70:125, 50, 42] = seeds[70:125, 140, 42] = 2
    volumes = np.pi / 6 * NEMA_DIAMETERS**3
    return Scan(image.data, image.spacing, seeds, zones_around(spheres, image.spacing), volumes)


def random_scan(rng, ndim, count):
    """Tilted ellipsoids in a row, each with its own size and uptake, under a random blur and noise."""
    fwhm = rng.uniform(4, 9)
    pixel = rng.uniform(1.5, min(4.1, fwhm / 1.4))
    spacing = (pixel, pixel, rng.uniform(2, 4))[:ndim]
    canvas = Canvas(
        tuple(int(n / step) for n, step in zip((80 * count, 90, 80), spacing, strict=False)), spacing
    )
    uptake, lesions = np.ones(canvas.shape), np.zeros(canvas.shape)
    strokes = {
        "lesions": [],
        "background": [[(x, y, 0)[:ndim] for x in (-40 * count, 40 * count)] for y in (-38, 38)],
    }
    for place in 80 * (np.arange(count) - (count - 1) / 2):
        centre = rng.uniform(-2, 2, ndim) + place * np.eye(ndim)[0]
        fraction = ellipsoid(canvas, centre, rng.uniform(15, 40), rng)
        uptake += (3 * 4 ** rng.uniform() - 1) * fraction
        lesions += fraction
        strokes["lesions"] += dab(centre, 2.5)
    blurred = canvas.blurred(uptake, fwhm / FWHM_PER_SIGMA)
    noise = 0.15 * np.sqrt(blurred) * canvas.texture(rng, rng.uniform(0, 0.7) * fwhm / FWHM_PER_SIGMA)
    return from_phantom(
        canvas.phantom(blurred + noise, {"lesions": lesions, "background": 1 - lesions}, strokes)
    )


def ellipsoid(canvas, centre, diameter, rng):
    """Its fractions. It has the volume of a ball of this diameter."""
    stretch = rng.normal(0, 0.13, len(centre))
    radii = diameter / 2 * np.exp(stretch - stretch.mean())
    turn = np.linalg.qr(rng.normal(size=(len(centre),) * 2))[0]

    def anatomy(at):
        turned = [sum(a * x for a, x in zip(row, at, strict=True)) for row in turn]
        return (radius_in(turned, turn @ centre, radii) < 1).astype(int)

    return canvas.fractions(anatomy, 2, [4] * len(centre))[1]


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n" + "| --- " * (len(columns) + 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def signed(percents):
    return [f"{each:+.1f}%" for each in percents]


def print_nema(folder):
    scan = nema(folder)
    one, rule = errors(scan)
    six = errors(replace(scan, seeds=np.where(scan.seeds == 1, scan.zones, 7 * (scan.seeds == 2))))[0]
    rows = {"isofront, one class": one, "isofront, six classes": six, "41% rule": rule}
    print_table("Sphere", [f"{d} mm" for d in NEMA_DIAMETERS], {k: signed(v) for k, v in rows.items()})


def print_phantom(scans):
    runs = [from_phantom(phantoms.pet_lesions(seed=seed)) for seed in range(scans)]
    found = np.array([errors(scan) for scan in runs])
    centres = np.array(ndimage.center_of_mass(runs[0].zones > 0, runs[0].zones, range(1, 10)))
    order = np.lexsort((centres[:, 1], centres[:, 0] // 25))
    names = [f"{diameter} mm, {uptake}×" for diameter in (15, 25, 40) for uptake in (3, 6, 12)]
    cells = np.stack([found[0, 0], found[:, 0].mean(axis=0), found[:, 1].mean(axis=0)], axis=1)
    spreads = found[:, 0].std(axis=0)
    rows = {name: signed(cells[at]) for name, at in zip(names, order, strict=True)}
    for row, spread in zip(rows.values(), spreads[order], strict=True):
        row.insert(2, f"{spread:.1f}%")
    print_table("Lesion", ["Seed 0", f"Mean of {scans} seeds", "SD", "41% rule, mean"], rows)


def print_random(scans):
    rows = {}
    for name, ndim, count in (
        ("3D, four lesions", 3, 4),
        ("3D, one lesion", 3, 1),
        ("2D, four lesions", 2, 4),
    ):
        found = [
            errors(random_scan(np.random.default_rng([seed, ndim, count]), ndim, count))
            for seed in range(scans)
        ]
        ours, rule = np.abs(np.concatenate(found, axis=1))
        within = [f"{np.sum(each <= 10)} of {each.size}" for each in (ours, rule)]
        rows[name] = [f"{np.median(ours):.1f}%", f"{ours.max():.1f}%", *within]
    print_table("Scans", ["Median error", "Worst", "Within 10%", "41% rule within 10%"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nema", nargs="?", help="the DICOM series of Georg Schramm's NEMA image-quality scan")
    parser.add_argument("--scans", type=int, default=20, help="how many of each kind to generate")
    args = parser.parse_args()
    if args.nema:
        print_nema(args.nema)
    print_phantom(args.scans)
    print_random(args.scans)


if __name__ == "__main__":
    main()
