"""Volumes from a class count alone, over generated scenes: python benchmarks/class_sweep.py [FIRST STOP]

Each scene has 2 to 5 classes of ellipsoids, from 0.01% of the field up, in white, correlated or Poisson
noise, on thin or thick slices, with or without a bias field. Every object is at least 3 voxels thick. A scene
is clear where its classes are at least 5 noise SDs apart, even where the field is darkest.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

import isofront

SUBVOXELS = 4


@dataclass
class Scene:
    values: np.ndarray
    spacing: tuple
    volumes: np.ndarray  # In voxels, from the darkest class to the brightest.
    clear: bool
    description: str
    fractions: np.ndarray
    levels: np.ndarray
    gain: np.ndarray


def ellipsoid(shape, centre, radii):
    """Its box, and its share of each voxel there."""
    box = tuple(
        slice(max(int(c - r), 0), min(int(c + r) + 2, n))
        for c, r, n in zip(centre, radii, shape, strict=True)
    )
    axes = [
        (np.arange(side.start, side.stop, 1 / SUBVOXELS, "f4") + 0.5 / SUBVOXELS - 0.5 - c) / r
        for side, c, r in zip(box, centre, radii, strict=True)
    ]
    inside = sum(np.ix_(*(np.square(axis, dtype="f4") for axis in axes))) < 1
    for axis in range(len(shape)):
        inside = np.add.reduceat(inside, np.arange(0, inside.shape[axis], SUBVOXELS), axis, np.uint8)
    return box, inside / SUBVOXELS ** len(shape)


def anatomy(rng, shape, spacing, count):
    """Fractions of classes in the order of their making. An object lies wholly within one earlier class."""
    fractions = np.zeros((count, *shape), "f4")
    fractions[0] = 1
    shares = np.sort(10 ** rng.uniform(-4, -0.8, count - 1))[::-1]
    for k, share in enumerate(shares, 1):
        for attempt in range(1000):
            radii = rng.uniform(0.7, 1.4, len(shape)) / spacing
            radii *= (
                share * 0.97**attempt * np.prod(shape) / (np.pi if len(shape) == 2 else 4.19) / radii.prod()
            ) ** (1 / len(shape))
            radii = np.clip(radii, 1.7, np.divide(shape, 2) - 3)
            centre = rng.uniform(radii + 1, np.subtract(shape, 2) - radii)
            around = tuple(
                slice(max(int(c - r) - 2, 0), int(c + r) + 4) for c, r in zip(centre, radii, strict=True)
            )
            grid = np.ogrid[
                tuple(slice(side.start, min(side.stop, n)) for side, n in zip(around, shape, strict=True))
            ]
            near = sum(((at - c) / (r + 3)) ** 2 for at, c, r in zip(grid, centre, radii, strict=True)) < 1
            hosts = [host for host in range(k) if (fractions[host][around][near] == 1).all()]
            if hosts:
                box, inside = ellipsoid(shape, centre, radii)
                fractions[hosts[0]][box] -= inside
                fractions[k][box] = inside
                break
    return fractions


def scene(seed):
    rng = np.random.default_rng(seed)
    shape, spacing = [((320, 320), (1, 1)), ((64, 64, 64), (1, 1, 1)), ((88, 88, 28), (1, 1, 3))][seed % 3]
    count, noise = rng.integers(2, 6), rng.choice(["white", "correlated", "Poisson"])
    fractions = rng.permutation(anatomy(rng, shape, spacing, count))
    gaps = rng.uniform(3, 5, count - 1) if rng.random() < 0.1 else 5 * 3 ** rng.random(count - 1)
    span = rng.choice([0, 0.2, 0.4])
    wave = np.sin(sum(np.ix_(*(np.linspace(0, rng.uniform(-3, 3), n) for n in shape))) + rng.uniform(0, 6))
    gain = 1 + span * ((wave - wave.min()) / np.ptp(wave))
    steps = np.append(0, np.cumsum(gaps))
    if noise == "Poisson":  # Twice the root of a count has an SD of 1.
        levels = (rng.uniform(4, 10) + steps / 2) ** 2
        values = rng.poisson(gain * np.tensordot(levels, fractions, 1))
    else:
        speckle = ndimage.gaussian_filter(
            rng.normal(size=shape), (noise == "correlated") * 0.8 / np.array(spacing)
        )
        levels = 10 * (rng.uniform(5, 20) + steps)
        values = gain * np.tensordot(levels, fractions, 1) + 10 * speckle / speckle.std()
    volumes = fractions.reshape(count, -1).sum(axis=1, dtype=float)
    description = (
        f"{'×'.join(map(str, shape))}, {noise} noise, bias {span:.0%}, gaps of {gaps.round(1).tolist()} SDs, "
        f"{volumes.round().astype(int).tolist()} voxels"
    )
    return Scene(
        values.astype("f4"), spacing, volumes, bool(gaps.min() >= 5), description, fractions, levels, gain
    )


def oracle_errors(each):
    """The errors that noise alone leaves.

    The oracle is told the field, the levels, every pure voxel's class, and which two classes each other
    voxel holds. It only has to read those voxels' fractions from their values.
    """
    mixed = each.fractions.max(axis=0) < 1
    fractions = each.fractions[:, mixed]
    first, second = np.argsort(fractions, axis=0)[-2:]
    noise = (each.values / each.gain)[mixed] - each.levels @ fractions
    shifts = noise / (each.levels[first] - each.levels[second])
    count = len(each.volumes)
    return (np.bincount(first, shifts, count) - np.bincount(second, shifts, count)) / each.volumes


def errors(each):
    result = isofront.segment(each.values, classes=len(each.volumes), spacing=each.spacing)
    return np.array(
        [result.fractions[k].sum(dtype=float) for k in result.classes]
    ) / each.volumes - 1, result.warnings


def main(first=0, stop=240):
    rows = []
    for seed in range(first, stop):
        each = scene(seed)
        (error, warnings), oracle = errors(each), np.abs(oracle_errors(each)).max()
        note = " ".join(f"{part:+.0%}" for part in error) + ", with a warning" * bool(warnings)
        text = f"{seed}: {each.description}: {note}; the oracle's worst is {oracle:.0%}"
        rows.append((np.abs(error).max(), each.clear, each.volumes, oracle, text))
    rows.sort(key=lambda row: -row[0])
    for clear, name in ((True, "Clear scenes"), (False, "Scenes with classes 3 to 5 SDs apart")):
        print(name)
        for low, high in ((0, 30), (30, 100), (100, 300), (300, np.inf)):
            within = [row for row in rows if row[1] == clear and low <= row[2].min() < high]
            worst = np.array([row[0] for row in within])
            print(
                f"  Smallest class of {low} to {high} voxels: {worst.size} scenes, "
                f"{np.sum(worst <= 0.05)} with every volume within 5% "
                f"(the oracle: {sum(row[3] <= 0.05 for row in within)}), {np.sum(worst <= 0.1)} within 10%, "
                f"{np.sum(worst > 0.25)} beyond 25%"
            )
        print(
            *(f"  {row[4]}" for row in [row for row in rows if row[1] == clear][: 16 if clear else 3]),
            sep="\n",
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
