"""Time isofront beside its peers, part by part, and as the image grows. Run it on an idle machine."""

import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import isofront
from benchmarks import classic_peers
from benchmarks.cases import load_peers, load_suite
from benchmarks.gpu import against_the_cpu, has_gpu
from benchmarks.inputs import three_tissues
from benchmarks.tables import DOCS, cases_and_tables, publish, seconds, table
from benchmarks.timing import allocated_bytes, python, timed, warm_seconds
from isofront import phantoms
from isofront.backend.threads import limit_threads
from isofront.filters.mean_shift import mean_shift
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


def against_peers(root, scratch):
    peers = load_peers(root)
    rows = []
    for suite in ("sarcoma-mr", "glioma-flair"):
        cases = load_suite(root, suite)

        def whole_job(case):
            result = case.segment()
            return result.labels, list(result.fractions.values()), result.bias

        ours = np.mean([warm_seconds(partial(whole_job, case)) for case in cases])
        theirs = np.mean([warm_seconds(partial(peers["grow_cut"], case)) for case in cases])
        rows.append(row(f"{suite}, to labels and fractions", ours, "`grow_cut`", theirs))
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


def part_by_part(_, scratch):
    cells = {}
    for size, (shape, radius) in SIZES.items():
        (scratch / size).mkdir()
        for name, work in parts_of(phantoms.ball((1.0,) * len(shape), shape, radius=radius), scratch / size):
            took = warm_seconds(work, 1 if math.prod(shape) > 1e6 else 3)
            peak = f", {allocated_bytes(work) / 1e6:.0f} MB" if math.prod(shape) > 1e6 else ""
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
        work = partial(isofront.segment, three_tissues(side), classes=3)
        work()
        # By turns, so that a slow spell of the machine falls on both.
        times = np.median([[on_threads(count, work) for count in (1, 2)] for _ in range(7)], axis=0)
        rows.append([f"{side}³", *map(seconds, times), f"{times[0] / times[1]:.2f}"])
    return table(["Voxels", "One thread", "Two threads", "Gain"], rows)


def on_the_gpu(root, _):
    case = load_suite(root, "brain-1mm")[0]
    return against_the_cpu(case.image, case.truth, case.mask)


def main():
    tables = {
        "scaling": as_the_image_grows,
        "peers": against_peers,
        "parts": part_by_part,
    } | ({"gpu": on_the_gpu} if has_gpu() else {})
    root, names = cases_and_tables("speed", __doc__, tables)
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            publish(name, tables[name](root, Path(scratch)), [DOCS / "speed.md"])


if __name__ == "__main__":
    main()
