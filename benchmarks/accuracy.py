"""isofront beside its peers, under other styles of stroke, and with each ingredient taken away."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import skimage.data
from scipy import ndimage

from benchmarks import strokes
from benchmarks.cases import Case, is_set_aside, load_peers, load_suite
from benchmarks.tables import DOCS, cases_and_tables, publish, table
from isofront import NPMM
from isofront.models.npmm.parameters import Parameters
from isofront.models.npmm.tissues import segment_tissues

REDRAWN = ("sarcoma-mr", "sarcoma-pet", "glioma-flair", "hippocampus", "lobed-thick")
STROKED = (
    *REDRAWN,
    "heart",
    "lung-nodule",
    "breast-ultrasound",
    "ct-organs",
    "clear-shapes",
    "drawn-by-people",
)
COUNTED = ("brain-1mm", "brain-2mm", "brain-thick", "brain-tight", "shaded-2d", "nuclei", "nuclei-count")


@dataclass(frozen=True)
class WithoutFronts(NPMM):
    def run(self, problem):
        return segment_tissues(problem, Parameters(**vars(self)), with_fronts=False)


INGREDIENTS = {
    "Nothing: the default": NPMM(),
    "NP windows, for a histogram": NPMM(density="histogram"),
    "NP windows, for a Gaussian": NPMM(density="gaussian"),
    "Mixed classes": NPMM(downsampling=1),
    "The bias field and local levels": NPMM(bias_field=False),
    "Denoising": NPMM(pooling=False),
    "The level-set evolution": WithoutFronts(),
}


def composites(count=12):
    """A blob cut from one of scikit-image's photographs and laid on another, with wavy strokes."""
    names = ("astronaut", "coffee", "chelsea", "rocket", "immunohistochemistry", "hubble_deep_field")
    photographs, (y, x) = [getattr(skimage.data, name)() for name in names], np.indices((280, 380))
    for seed in range(100, 100 + count):
        rng = np.random.default_rng(seed)
        front, back = (photographs[k] for k in rng.choice(len(names), 2, replace=False))
        wobble = 20 * ndimage.gaussian_filter(rng.normal(size=y.shape), 18)
        parts = ndimage.label(np.hypot((y - 140) / 80, (x - 190) / 110) + wobble < 1)[0]
        blob = ndimage.binary_fill_holes(parts == np.bincount(parts[parts > 0]).argmax())
        cover, seeds = ndimage.gaussian_filter(blob * 1.0, 0.7)[..., None], np.zeros(y.shape, np.uint8)
        for closed in (seed % 2 == 0, False):
            strokes.draw_in_plane(seeds, blob, np.ones(2), 30, rng, closed)
        image = front[:280, -380:] * cover + back[-280:, :380] * (1 - cover)
        yield Case(image.astype(np.uint8), (1.0, 1.0), blob * 1, seeds=seeds, channel_axis=2)


def scores(cases, tool):
    """Each case's Dice, and the mean fraction error where the true fractions are known."""
    dices, errors = [], []
    for case in cases:
        labels, fractions = tool(case)
        dices.append(case.dice(labels))
        if case.fractions is not None and fractions is not None:
            errors.append(case.fraction_error(fractions))
    return np.array(dices), float(np.mean(errors)) if errors else ""


def ours(case, **options):
    result = case.segment(**options)
    return result.labels, result.fractions


def best_peer(peers, suite, cases):
    names = ["n4_atropos"] if "brain" in suite else ["local_threshold", "otsu"]
    with warnings.catch_warnings(action="ignore"):
        found = [
            (name, *scores(cases, peers[name])) for name in (names if suite in COUNTED else ["slicer_grow"])
        ]
    return max(found, key=lambda each: each[1].mean())


def against_peers(suites, peers):
    rows = []
    for suite in (*STROKED, "photographs", *COUNTED):
        cases = suites(suite)
        (dices, error), (name, theirs, their_error) = scores(cases, ours), best_peer(peers, suite, cases)
        aside = dices[is_set_aside(len(cases))].mean() if suite in STROKED and len(cases) > 2 else ""
        peer = [f"`{name}`", theirs.mean(), theirs.min()]
        rows.append([suite, len(cases), dices.mean(), dices.min(), aside, *peer, error, their_error])
    header = ["Suite", "Cases", "Dice", "Worst", "Set aside", "Peer", "Its Dice", "Its worst"]
    return table([*header, "Fraction RMSE", "The peer's"], rows)


def under_other_strokes(suites, peers):
    names, rows = REDRAWN, []
    for style in strokes.STYLES[1:]:
        rows.append([style])
        for suite in names:
            cases = [
                replace(case, seeds=strokes.redraw(style, case.seeds, case.truth == 1, case.spacing, seed))
                for seed, case in enumerate(suites(suite))
            ]
            peer = f" ({scores(cases, peers['slicer_grow'])[0].mean():.2f})"
            rows[-1].append(f"{scores(cases, ours)[0].mean():.2f}{peer}")
    return table(["Strokes", *names], rows)


def without_each_ingredient(suites, _):
    names, rows = ["brain-2mm", "brain-tight", "shaded-2d", "nuclei"], []
    for name, model in INGREDIENTS.items():
        found = {suite: scores(suites(suite), partial(ours, method=model)) for suite in names}
        errors = [found["brain-2mm"][1]]
        rows.append([name, *(dices.mean() for dices, _ in found.values()), *errors])
    return table(["Taken away", *names, "RMSE, brain-2mm"], rows)


def main():
    tables = {
        "peers": against_peers,
        "styles": under_other_strokes,
        "ingredients": without_each_ingredient,
    }
    root, names = cases_and_tables("accuracy", __doc__, tables)
    suites = cache(lambda name: list(composites()) if name == "photographs" else load_suite(root, name))
    peers = load_peers(root)
    for name in names:
        publish(name, tables[name](suites, peers), [DOCS / "accuracy.md"])


if __name__ == "__main__":
    main()
