"""Whole jobs beside what a user would run instead, as ratios within one run. Run it on an idle machine."""

import argparse
import json
import math
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import isofront
from benchmarks import bias, peer_jobs
from benchmarks.cases import load_suite
from benchmarks.inputs import nuclei, torso
from benchmarks.tables import DOCS, publish, seconds, table
from benchmarks.timing import command_peak, python, timed, warm_seconds
from isofront import phantoms
from isofront.report import render_report
from isofront.store.exports import EXPORTS
from tests import dicom_files


def faster(work, ours, peer, theirs):
    ratio = theirs / ours
    return [work, seconds(ours), peer, seconds(theirs), f"{ratio:.{0 if ratio > 10 else 2}f} times as fast"]


def share(work, ours, other, theirs):
    return [work, seconds(ours), other, seconds(theirs), f"{ours / theirs:.2f} of its time"]


def memory(work, peak, voxels):
    return [f"{work}: peak memory", f"{peak / 1e9:.2f} GB", "", "", f"{peak / voxels:.1f} bytes a voxel"]


def segment_words(run, *words):
    return ["-m", "isofront", "segment", *words, "-o", run.scratch / "saved", "--overwrite"]


def brain(run):
    """The peer runs once, in a process that reads and writes the files and reports its time between them."""
    folder = min(Path(run.cases, "brain-2mm" if run.small else "brain-1mm").iterdir())
    case, name = load_suite(run.cases, folder.parent.name)[0], folder.parent.name
    words = [folder / "image.nii.gz", "--mask", folder / "mask.nii.gz", "--classes", 3]

    def through_the_api():
        result = case.segment()
        return result.labels, list(result.fractions.values())

    peer, whole = timed(python(peer_jobs.__file__, "n4_atropos", run.cases, folder, run.scratch))
    command = warm_seconds(python(*segment_words(run, *words)))
    yield faster(f"{name}, `isofront segment`", command, "N4 and Atropos, with their files", whole)
    yield faster(f"{name}, the API", warm_seconds(through_the_api), "N4 and Atropos", float(peer.stdout))


def bias_field(run):
    for suite in ["brain-2mm"] if run.small else ["brain-1mm", "brain-tight"]:
        case = load_suite(run.cases, suite)[-1]
        ours = warm_seconds(partial(isofront.correct_bias, case.image, case.mask, spacing=case.spacing))
        theirs = timed(partial(bias.n4, case.image, case.mask, case.spacing))[1]
        yield faster(f"{suite}, `correct_bias`", ours, "SimpleITK's N4", theirs)
        folder, corrected = max(Path(run.cases, suite).iterdir()), run.scratch / "corrected.nii.gz"
        scan, mask = folder / "image.nii.gz", folder / "mask.nii.gz"
        ours = warm_seconds(
            python("-m", "isofront", "bias", scan, "--mask", mask, "-o", corrected, "--overwrite")
        )
        theirs = timed(python(peer_jobs.__file__, "n4_with_files", scan, mask, corrected))[1]
        yield faster(f"{suite}, `isofront bias`", ours, "SimpleITK's N4, with its files", theirs)


def ct(run):
    from skimage.measure import marching_cubes

    def as_dicom(image, name):
        dicom_files.save(dicom_files.slices(image.data, image.affine, "CT"), run.scratch / name)
        return isofront.load(run.scratch / name)

    isofront.segment(as_dicom(torso(16, 64), "tiny"), classes=4).save(run.scratch / "warm", export=EXPORTS)
    image = as_dicom(torso(30, 128) if run.small else torso(300), "series")
    result, solve = timed(lambda: isofront.segment(image, classes=4))
    name = f"{' × '.join(map(str, image.shape))} CT"
    of_solve = partial(share, other="Its solve", theirs=solve)
    yield of_solve(f"{name}, the object table", timed(lambda: result.objects)[1])
    yield of_solve(f"{name}, the report", timed(lambda: render_report(result))[1])
    saving = timed(partial(result.save, run.scratch / "saved", overwrite=True))[1]
    yield of_solve(f"{name}, final fronts, saving and the report", saving)
    for export in EXPORTS:  # From a copy each, which holds no mesh or map that another has made.
        (folder := run.scratch / export).mkdir()
        yield of_solve(f"{name}, `{export}`", timed(partial(EXPORTS[export], replace(result), folder))[1])
        shutil.rmtree(folder)
    found = result.segmentation
    fractions = [found.fractions[found.class_numbers.index(number)] for number in result.foreground]
    theirs = timed(lambda: [len(marching_cubes(each, 0.5)) for each in fractions])[1]
    ours = timed(lambda: list(replace(result).surfaces.values()))[1]
    yield faster(f"{name}, closed meshes", ours, "`marching_cubes` alone", theirs)


def growth(run):
    """Memory is the resident peak of the whole process, with Python and its libraries."""
    figures = []
    for slices, side in [(16, 64), (20, 64), (200, 64)] if run.small else [(16, 64), (30, 512), (300, 512)]:
        scan = isofront.save_image(torso(slices, side), run.scratch / "ct.nii")
        figures.append(timed(partial(command_peak, *segment_words(run, scan, "--classes", 4))))
    (small_peak, small), (peak, large) = figures[1:]
    name = f"{side} × {side} × {slices} CT, `isofront segment`"
    yield share(name, large, "A tenth of the slices", small)
    yield memory(name, peak, side * side * slices)
    tenth = f"{small_peak / 1e9:.2f} GB"
    yield [f"{name}: peak memory", f"{peak / 1e9:.2f} GB", "A tenth", tenth, f"{peak / small_peak:.1f} times"]


def touching_nuclei(run):
    def ours(picture):
        return len(isofront.segment(picture, classes=2, split=True).objects)

    count, side = (125, 1024) if run.small else (2000, 4096)
    picture, tenth = nuclei(count, side), nuclei(count // 10, round(side / math.sqrt(10)))
    peer_jobs.watershed_table(tenth)
    small = warm_seconds(partial(ours, tenth))
    (found, took), (theirs, their_time) = (
        timed(partial(count_with, picture)) for count_with in (ours, peer_jobs.watershed_table)
    )
    name = f"{count} nuclei at {side}², split and measured ({found} found)"
    yield faster(name, took, f"Otsu, watershed and `regionprops` ({theirs} found)", their_time)
    yield share(f"{count} nuclei", took, "A tenth of the nuclei and pixels", small)


def click(run):
    image = torso(40, 128 if run.small else 512)
    data = np.asfortranarray(np.concatenate([image.data, image.data[..., ::-1]] * 8, axis=2)[..., :600])
    lesion = phantoms.ball(image.spacing, (48, 48, 32), radius=12, noise=0).fractions[1]
    centre = [size // 2 for size in data.shape]
    around = data[tuple(slice(at - n // 2, at + n // 2) for at, n in zip(centre, lesion.shape, strict=True))]
    around += (lesion * (np.random.default_rng(0).normal(250, 15, lesion.shape) - around)).astype(np.int16)
    for suffix in (".nii.gz", ".nii"):
        scan = isofront.save_image(replace(image, data=data), run.scratch / f"large{suffix}")
        words = segment_words(run, scan, "--point", f"1:{','.join(map(str, centre))}")
        name, peak = f"One click in a {' × '.join(map(str, data.shape))} `{suffix}`", command_peak(*words)
        peer = python(peer_jobs.__file__, "read_and_write", scan, run.scratch / "labels.nii.gz")
        took = []
        for _ in range(3):
            shutil.rmtree(run.scratch / "saved")
            took.append([timed(job)[1] for job in (python(*words), peer)])
        ours, theirs = np.median(took, axis=0)
        yield share(name, ours, "nibabel reads it and writes labels", theirs)
        yield memory(name, peak, data.size)
        scan.unlink()


def classical(run):
    side = 256 if run.small else 2048
    phantom = phantoms.ball((1.0, 1.0), (side, side), radius=side * 5 / 32)
    times = {
        name: warm_seconds(
            lambda name=name: isofront.segment(phantom.image, phantom.seeds, method=name).labels
        )
        for name in ("geodesic-contour", "drlse", "snake")
    } | {"np_windows": warm_seconds(partial(isofront.np_windows, phantom.image.data))}
    for name in list(times)[1:]:
        yield share(f"`{name}` at {side}²", times[name], "`geodesic-contour`", times["geodesic-contour"])


def race(run):
    race = json.loads(python(Path(run.cases, "race.py"))().stdout)
    work = f"`evolve` fills a brain's white matter (Dice {race['dice']:.3f} with ITK)"
    yield faster(work, race["itk_seconds"] / race["times_faster"], "ITK's sparse field", race["itk_seconds"])


def first_run(run):
    def cold(*words, **environment):
        return timed(python(*words, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=run.scratch), **environment))[1]

    scan = isofront.save_image(phantoms.ball((1, 1, 1), (64, 64, 64)).image, run.scratch / "ball.nii.gz")
    words = segment_words(run, scan, "--point", "1:32,32,32")
    ours = cold(*words)
    yield share("The first click, which compiles", ours, "A later click", warm_seconds(python(*words), 1))
    if run.released:
        theirs = cold("-m", "isofront", "demo", "-o", run.scratch / "demo", PYTHONPATH=run.released)
        yield share("The first click", ours, "The first `isofront demo` of 0.2.0", theirs)


ROWS = {
    "brain": brain,
    "bias": bias_field,
    "ct": ct,
    "growth": growth,
    "nuclei": touching_nuclei,
    "click": click,
    "classical": classical,
    "race": race,
    "first": first_run,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.whole_jobs", description=__doc__)
    parser.add_argument("cases", help="the folder of cases; see docs/accuracy.md")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument(
        "--released", metavar="SRC", help="the src folder of release 0.2.0, for its first run"
    )
    parser.add_argument(
        "--small", action="store_true", help="use small inputs, but for the race; write no docs"
    )
    run = parser.parse_args()
    for name in run.only:
        with tempfile.TemporaryDirectory() as scratch:
            run.scratch = Path(scratch)
            rows, took = timed(lambda name=name: list(ROWS[name](run)))
        text = table(["Work", "isofront", "Beside", "Its figure", "Ratio"], rows)
        publish(name, text, [] if run.small else [DOCS / "speed.md"])
        print(f"({name} took {took:.0f} s)\n", flush=True)


if __name__ == "__main__":
    main()
