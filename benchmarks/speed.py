"""Time isofront beside its peers, part by part, and as the image grows. Run it on an idle machine."""

import math
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK

import isofront
from benchmarks import classic_peers, strokes
from benchmarks.cases import load_peers, load_suite
from benchmarks.gpu import against_the_cpu, has_gpu
from benchmarks.inputs import course, three_tissues
from benchmarks.tables import DOCS, cases_and_tables, publish, seconds, table
from benchmarks.timing import allocated_bytes, fresh_peak_bytes, peak_bytes, python, timed, warm_seconds
from isofront import phantoms
from isofront.backend.threads import limit_threads
from isofront.filters.mean_shift import mean_shift
from isofront.measure.overlap import dice
from isofront.measure.surfaces import class_surface
from isofront.models import METHODS
from isofront.report import render_report

REFERENCE_IMPORTS = "import numba, scipy.ndimage, nibabel, matplotlib.figure"
SIZES = {  # The shape, and the object's radius.
    "256²": ((256,) * 2, 40),
    "2048²": ((2048,) * 2, 320),
    "48³": ((48,) * 3, 10),
    "160³": ((160,) * 3, 33),
}


def row(work, ours, peer, theirs):
    ratio = theirs / ours
    return [work, seconds(ours), peer, seconds(theirs), f"{ratio:.0f}" if ratio > 10 else f"{ratio:.2f}"]


def against_itk(case):
    phi, speed = course(case.image, case.truth)
    solve = partial(isofront.evolve, phi, speed, curvature=0.3)
    # With these thresholds, the filter takes its feature image as the speed.
    itk = SimpleITK.ThresholdSegmentationLevelSetImageFilter()
    itk.SetLowerThreshold(0), itk.SetUpperThreshold(1000), itk.SetCurvatureScaling(0.3)
    itk.SetMaximumRMSError(0.007), itk.SetNumberOfIterations(1500)
    images = [SimpleITK.GetImageFromArray(each.astype(np.float32)) for each in (phi, speed)]
    theirs, their_seconds = timed(lambda: SimpleITK.GetArrayFromImage(itk.Execute(*images)))
    work = (
        f"`evolve`: six balls fill a brain's white matter (Dice {dice(solve() < 0, theirs < 0):.3f} with ITK)"
    )
    return row(work, warm_seconds(solve), "ITK's sparse field", their_seconds)


def against_peers(root, scratch):
    peers = load_peers(root)
    rows = [against_itk(load_suite(root, "brain-1mm")[0])]
    for suite, peer in (
        ("brain-1mm", "n4_atropos"),
        ("sarcoma-mr", "grow_cut"),
        ("glioma-flair", "grow_cut"),
    ):
        cases = load_suite(root, suite)

        def whole_job(case):
            result = case.segment()
            return result.labels, list(result.fractions.values()), result.bias

        ours = np.mean([warm_seconds(partial(whole_job, case)) for case in cases])
        repeat = partial(warm_seconds, runs=3) if peer == "grow_cut" else lambda work: timed(work)[1]
        theirs = np.mean([repeat(partial(peers[peer], case)) for case in cases])
        rows.append(row(f"{suite}, to labels and fractions", ours, f"`{peer}`", theirs))
    for race in classic_peers.races():
        peer = "scikit-image" if "chan" in race.work else "200 steps of RSF in SciPy"
        rows.append(row(race.work, race.seconds, peer, race.peer_seconds))
    small = min(Path(root, "hippocampus").iterdir())
    command = ["segment", small / "image.nii.gz", "--seeds", small / "seeds.nii.gz", "-o", scratch / "small"]
    for work, words, reference in (
        (
            "`isofront segment` on a hippocampus, report included",
            [*command, "--overwrite"],
            REFERENCE_IMPORTS,
        ),
        ("`isofront --help`", ["--help"], "import numpy"),
    ):
        ours, theirs = (
            warm_seconds(python(*each), 5) for each in (["-m", "isofront", *words], ["-c", reference])
        )
        rows.append(row(work, ours, f"`{reference}`", theirs))
    return table(["Work", "isofront", "Peer", "Its time", "Times faster"], rows)


def methods_for(phantom):
    return [method for method in METHODS if method != "snake" or phantom.image.data.ndim == 2]


def parts_of(phantom, folder):
    image, scan = phantom.image, isofront.save_image(phantom.image, folder / "scan.nii.gz")
    result, unit = isofront.segment(image, phantom.seeds), image.data / np.float32(300)

    def labels(method):
        return isofront.segment(image, phantom.seeds, method=method).labels

    for method in methods_for(phantom):
        yield f"`{method}`", partial(labels, method)
    yield "`np_windows`", partial(isofront.np_windows, image.data)
    yield "Mean shift", partial(mean_shift, unit, image.spacing, 0.08)
    yield "Loading NIfTI", partial(isofront.load, scan)
    if image.data.ndim == 3:
        yield "Meshing", partial(class_surface, result.segmentation, image, 1)
    yield "The report", partial(render_report, result)
    yield "Saving, report included", partial(result.save, folder / "saved", overwrite=True)


def commands_of(phantom, folder):
    scan = isofront.save_image(phantom.image, folder / "scan.nii.gz")
    marks = isofront.save_image(replace(phantom.image, data=phantom.seeds), folder / "seeds.nii.gz")
    words = ["-m", "isofront", "segment", scan, "--seeds", marks, "-o", folder / "out", "--overwrite"]
    for method in methods_for(phantom):
        yield f"`{method}`", python(*words, "--method", method)


def by_size(jobs_of, bytes_of, runs, _, scratch):
    cells = {}
    for size, (shape, radius) in SIZES.items():
        (scratch / size).mkdir()
        for name, work in jobs_of(phantoms.ball((1.0,) * len(shape), shape, radius=radius), scratch / size):
            took = warm_seconds(work, runs)
            peak = f", {bytes_of(work) / 1e6:.0f} MB" if math.prod(shape) > 1e6 else ""
            cells.setdefault(name, {})[size] = seconds(took) + peak
    rows = [[name, *(each.get(size, "") for size in SIZES)] for name, each in cells.items()]
    return table(["Work", *SIZES], rows)


def on_threads(count, work):
    earlier = limit_threads(count)
    took = timed(work)[1]
    limit_threads(earlier)
    return took


def as_the_image_grows(*_):
    rows = []
    for side in (128, 276):
        work, warm_up = (partial(isofront.segment, three_tissues(each), classes=3) for each in (side, 40))
        peak = fresh_peak_bytes(warm_up, work)
        work()
        # By turns, so that a slow spell of the machine falls on both.
        times = np.median([[on_threads(count, work) for count in (1, 2)] for _ in range(7)], axis=0)
        rows.append([f"{side}³", *map(seconds, times), f"{times[0] / times[1]:.2f}", f"{peak / side**3:.0f}"])
    return table(["Voxels", "One thread", "Two threads", "Gain", "Peak bytes a voxel"], rows)


def corrections(root, scratch):
    shares = []
    for case in load_suite(root, "sarcoma-mr"):
        first = case.segment()
        seeds = strokes.mend(case.seeds, first.labels == 1, case.truth == 1, case.spacing)[0]
        shares.append(
            warm_seconds(partial(case.segment, seeds=seeds, previous=first)) / warm_seconds(case.segment)
        )
    demo = python(
        "-m", "isofront", "demo", "-o", scratch / "demo", "--overwrite", NUMBA_CACHE_DIR=str(scratch)
    )
    rows = [
        [
            "A correction on sarcoma-mr, as a share of the first run",
            f"{np.mean(shares):.2f} (at most {max(shares):.2f})",
        ],
        ["`isofront demo`, the first time, which compiles", seconds(timed(demo)[1])],
        ["`isofront demo`, after that", seconds(timed(demo)[1])],
    ]
    return table(["Work", "Time"], rows)


def on_the_gpu(root, _):
    case = load_suite(root, "brain-1mm")[0]
    return against_the_cpu(case.image, case.truth, case.mask)


def main():
    tables = {
        "scaling": as_the_image_grows,
        "peers": against_peers,
        "parts": partial(by_size, parts_of, allocated_bytes, 3),
        "commands": partial(by_size, commands_of, peak_bytes, 1),
        "other": corrections,
    } | ({"gpu": on_the_gpu} if has_gpu() else {})
    root, names = cases_and_tables("speed", __doc__, tables)
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            publish(name, tables[name](root, Path(scratch)), [DOCS / "speed.md"])


if __name__ == "__main__":
    main()
