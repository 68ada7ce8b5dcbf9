"""Clicks, boxes, diameters, loops, outlines and corrections, beside 3D Slicer's Grow from seeds."""

import sys
from contextlib import nullcontext
from importlib import import_module
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np

import isofront
from benchmarks.accuracy import ours, scores
from benchmarks.cases import is_set_aside, load_suite
from benchmarks.tables import DOCS, cases_and_tables, publish, seconds, table
from isofront.measure import overlap
from isofront.models.npmm.objects import energy, outline

KINDS = ("click", "diameter", "box", "loop", "outlines")
PAGES = [DOCS / "accuracy.md"]


def attempts(root, tool, kind, corrections=0, suites=None):
    """By suite, each case's Dice and seconds after the prompt and after each correction."""
    user = import_module("effort")
    found = {
        suite: [
            user.attempt(tool, case.parent, kind, corrections)
            for case in sorted(Path(root, suite).glob("*/case.json"))
        ]
        for suite in suites or user.object_suites(Path(root), kind)
    }
    return {suite: np.array(runs) for suite, runs in found.items() if all(runs)}


def mean_dice(runs, step=0, *, set_aside=False):
    """The mean over the suites of each one's mean."""
    chosen = [each[is_set_aside(len(each)) if set_aside else slice(None), 0, step] for each in runs.values()]
    return float(np.mean([each.mean() for each in chosen if each.size]))


def slicer():
    return import_module("effort").peer_tool(import_module("peers").slicer_grow)


def first_answers(root):
    rows, by_suite, flags, segment = [], {}, [], isofront.segment

    def noting_warnings(*args, **options):
        result = segment(*args, **options)
        flags.append(bool(result.warnings))
        return result

    dices = []
    for kind in KINDS:
        theirs, before = attempts(root, slicer(), kind), len(flags)
        with patch.object(isofront, "segment", noting_warnings):
            runs = attempts(root, import_module("effort").isofront_tool, kind)
        dices += [dice for each in runs.values() for dice in each[:, 0, 0]]
        assert len(dices) == len(flags) > before
        means = [mean_dice(each, set_aside=aside) for each in (runs, theirs) for aside in (False, True)]
        rows.append([kind.capitalize(), *means])
        for suite, each in runs.items():
            by_suite.setdefault(suite, {})[kind] = (
                f"{each[:, 0, 0].mean():.3f} ({theirs[suite][:, 0, 0].mean():.2f})"
            )
    publish(
        "prompts", table(["Prompt", "isofront", "Set aside", "Slicer's engine", "Set aside"], rows), PAGES
    )
    rows = [[suite, *(each.get(kind, "") for kind in KINDS)] for suite, each in by_suite.items()]
    publish("suites", table(["Suite", *map(str.capitalize, KINDS)], rows), PAGES)
    dices, flags = np.array(dices), np.array(flags)
    bands = {
        "Under 0.5": dices < 0.5,
        "0.5 to 0.85": (dices >= 0.5) & (dices <= 0.85),
        "Over 0.85": dices > 0.85,
    }
    rows = [
        [name, each.sum(), f"{flags[each].sum()} ({flags[each].mean():.0%})"] for name, each in bands.items()
    ]
    publish("warnings", table(["Dice", "Results", "With a warning"], rows), PAGES)


def corrections(root):
    tool, agreements = import_module("effort").isofront_tool, {step: [] for step in (0, 1, 3, 5, 10)}

    def also_at_once(case, prompt):
        in_turn, steps = tool(case, prompt), count()

        def run(strokes):
            found = in_turn(strokes)
            if (step := next(steps)) in agreements:
                agreements[step].append(overlap.dice(found, tool(case, prompt)(strokes)) if step else 1)
            return found

        return run

    runs = attempts(root, also_at_once, "click", 10)
    rows = [
        [step, mean_dice(runs, step), mean_dice(runs, step, set_aside=True), np.mean(each), np.median(each)]
        for step, each in agreements.items()
    ]
    header = ["Corrections", "Dice", "Set aside", "Agreement, mean", "Agreement, median"]
    falls = -np.diff(np.concatenate(list(runs.values()))[:, 0])
    summary = f"Of the {falls.size} corrections, {np.sum(falls > 0.05)} lowered Dice by more than 0.05. "
    summary += f"The largest fall was {falls.max():.2f}."
    publish("corrections", f"{table(header, rows)}\n\n{summary}", PAGES)


def without_each_term(root):
    def no_evidence(appearance):
        return np.zeros_like(appearance.shares)

    changes = {
        "Nothing": nullcontext(),
        "The fronts' motion": patch.object(outline, "_descended", lambda phi, *_: (phi, True)),
        "The mixture": patch.object(energy, "mixture_term", no_evidence),
    }
    rows, user = [], import_module("effort")
    for name, change in changes.items():
        with change:
            means = [mean_dice(attempts(root, user.isofront_tool, kind)) for kind in KINDS]
            errors = [scores(load_suite(root, suite), ours)[1] for suite in ("lobed-thick", "clear-shapes")]
        rows.append([name, *means, float(np.mean(means)), *errors])
    header = ["Taken away", *map(str.capitalize, KINDS), "Mean", "RMSE, lobed-thick", "RMSE, clear-shapes"]
    publish("terms", table(header, rows), PAGES)


def waiting_times(root):
    rows, tools = [], (import_module("effort").isofront_tool, slicer())
    for tool in tools:  # Libraries and kernels load once.
        attempts(root, tool, "loop", 1, ["lung-nodule"])
    for suite in ("sarcoma-mr", "ct-organs"):
        own, theirs = (attempts(root, tool, "loop", 2, [suite])[suite][:, 1] for tool in tools)
        for name, steps in (("First answer", np.s_[:, 0]), ("Correction", np.s_[:, 1:])):
            times = [float(np.median(each[steps])) for each in (own, theirs)]
            rows.append([suite, name, *map(seconds, times), f"{times[1] / times[0]:.1f}"])
    publish(
        "waiting", table(["Suite", "Answer", "isofront", "Slicer's engine", "Times as fast"], rows), PAGES
    )


def main():
    tables = {
        "prompts": first_answers,
        "corrections": corrections,
        "terms": without_each_term,
        "waiting": waiting_times,
    }
    root, names = cases_and_tables("quick_prompts", __doc__, tables)
    sys.path.append(root)
    for name in names:
        tables[name](root)


if __name__ == "__main__":
    main()
