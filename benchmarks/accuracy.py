"""isofront beside its peers, under other styles of stroke, and with each ingredient taken away."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import skimage.data
from scipy import ndimage

from benchmarks import strokes
from benchmarks.cases import Case, load_peers, load_suite
from benchmarks.tables import DOCS, cases_and_tables, publish, table
from isofront import NPMM
from isofront.models.npmm.tissues import segment_tissues

STROKED = ("sarcoma-mr", "sarcoma-pet", "glioma-flair", "hippocampus", "heart", "lobed-thick")
UNMARKED = ("brain-1mm", "brain-2mm", "brain-thick", "shaded-2d", "nuclei")
STROKE_PEERS = {
    "grow_cut": [{"locality": each} for each in (0.0005, 0.002, 0.008)],
    "graph_cut": [{"weight": each} for each in (3, 10, 30)],
    "watershed": [{"sigma": each} for each in (0.75, 1.5, 3)],
    "nearest_stroke": [{}],
}


@dataclass(frozen=True)
class WithoutFronts(NPMM):
    def run(self, problem):
        return segment_tissues(problem, self, with_fronts=False)


INGREDIENTS = {
    "Nothing: the default": NPMM(),
    "NP windows, for a histogram": NPMM(density="histogram"),
    "NP windows, for a Gaussian": NPMM(density="gaussian"),
    "Mixed classes": NPMM(downsampling=1),
    "The spatial prior": NPMM(stroke_prior=False),
    "The edge term": NPMM(edges="none"),
    "The bias field and local levels": NPMM(bias_field=False),
    "Pooling": NPMM(pooling=False),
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
    if cases[0].seeds is None:
        tools = [("n4_atropos", {})] if "brain" in suite else [("local_threshold", {}), ("otsu", {})]
    else:
        tools = [(name, options) for name, tries in STROKE_PEERS.items() for options in tries]
        tools = [tool for tool in tools if tool[0] != "graph_cut" or cases[0].seeds.max() == 2]
    with warnings.catch_warnings(action="ignore"):
        found = [(name, *scores(cases, partial(peers[name], **options))) for name, options in tools]
    return max(found, key=lambda each: each[1].mean())


def against_peers(suites, peers):
    rows = []
    for suite in (*STROKED, "photographs", *UNMARKED):
        cases = suites(suite)
        (dices, error), (name, theirs, their_error) = scores(cases, ours), best_peer(peers, suite, cases)
        aside = dices[1::2].mean() if suite in STROKED and len(cases) > 1 else ""
        peer = [f"`{name}`", theirs.mean(), theirs.min()]
        rows.append([suite, len(cases), dices.mean(), dices.min(), aside, *peer, error, their_error])
    header = ["Suite", "Cases", "Dice", "Worst", "Set aside", "Best peer", "Its Dice", "Its worst"]
    return table([*header, "Fraction RMSE", "The peer's"], rows)


def under_other_strokes(suites, peers):
    names, rows = [suite for suite in STROKED if suite != "heart"], []
    for style in strokes.STYLES[1:]:
        rows.append([style])
        for suite in names:
            cases = [
                replace(case, seeds=strokes.redraw(style, case.seeds, case.truth == 1, case.spacing, seed))
                for seed, case in enumerate(suites(suite))
            ]
            peer = "" if style == "object-alone" else f" ({scores(cases, peers['grow_cut'])[0].mean():.2f})"
            rows[-1].append(f"{scores(cases, ours)[0].mean():.2f}{peer}")
    return table(["Strokes", *names], rows)


def without_each_ingredient(suites, _):
    names, rows = [*STROKED, "brain-1mm", "brain-2mm", "shaded-2d", "nuclei"], []
    for name, model in INGREDIENTS.items():
        found = {suite: scores(suites(suite), partial(ours, method=model)) for suite in names}
        errors = [found[suite][1] for suite in ("lobed-thick", "brain-1mm")]
        rows.append([name, *(dices.mean() for dices, _ in found.values()), *errors])
    return table(["Taken away", *names, "RMSE, lobed-thick", "RMSE, brain-1mm"], rows)


def with_one_more_stroke(suites, _):
    """A dab in the thickest error. Errors near it and elsewhere are given as shares of what they were."""
    rows = []
    for suite in ("sarcoma-mr", "sarcoma-pet", "hippocampus", "lobed-thick"):
        measured = []
        for case in suites(suite):
            first = case.segment()
            seeds, near = strokes.mend(case.seeds, first.labels == 1, case.truth == 1, case.spacing)
            results = [first, case.segment(seeds=seeds, previous=first), case.segment(seeds=seeds)]
            wrong = [(result.labels == 1) != (case.truth == 1) for result in results]
            shares = [each[zone].sum() / wrong[0][zone].sum() for each in wrong[1:] for zone in (near, ~near)]
            dices = [case.dice(result.labels) for result in results]
            measured.append([dices[0], dices[1], *shares[:2], dices[2], *shares[2:]])
        rows.append([suite, *np.mean(measured, axis=0)])
    return table(
        ["Suite", "Dice before", "Corrected", "Near", "Elsewhere", "Run afresh", "Near", "Elsewhere"], rows
    )


def main():
    tables = {
        "peers": against_peers,
        "styles": under_other_strokes,
        "corrections": with_one_more_stroke,
        "ingredients": without_each_ingredient,
    }
    root, names = cases_and_tables("accuracy", __doc__, tables)
    suites = cache(lambda name: list(composites()) if name == "photographs" else load_suite(root, name))
    peers = load_peers(root)
    for name in names:
        publish(name, tables[name](suites, peers), [DOCS / "accuracy.md"])


if __name__ == "__main__":
    main()
