"""Bai et al.'s claim: mean shift's start makes RSF more accurate, in fewer steps."""

import numpy as np

import isofront
from benchmarks.papers.output import outline, panels
from benchmarks.tables import table
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.models.classical.rsf import STEPS_A_ROUND


def starts():
    """Both methods estimate their settings in the same way, so only the start differs."""
    cases = [phantoms.shaded(seed=seed) for seed in range(6)]
    down, across = np.indices(cases[0].labels.shape)
    arbitrary = {
        "A box": (abs(down - 96) < 48) & (abs(across - 96) < 48),
        "A small circle": np.hypot(down - 96, across - 96) < 12,
        "A grid of dots": np.hypot(down % 32 - 16, across % 32 - 16) < 6,
    }
    runs = {name: {"method": "rsf", "start": start} for name, start in arbitrary.items()}
    runs["Mean shift"] = {"method": "ms-rsf"}
    figure, axes = panels(len(runs))
    rows = []
    for picture, (name, options) in zip(axes, runs.items(), strict=True):
        results = [isofront.segment(case.image, **options) for case in cases]
        # An arbitrary start does not say which side is the object, so the better side counts.
        scores = [
            max(dice(result.labels == k, case.labels == 2) for k in result.classes)
            for result, case in zip(results, cases, strict=True)
        ]
        steps = STEPS_A_ROUND * np.mean([len(result.segmentation.history) for result in results])
        rows.append([f"`{options['method']}`", name, float(np.mean(scores)), min(scores), round(steps)])
        outline(picture, name, cases[0].image.data, [results[0].labels == 1], options.get("start"))
    return table(["Method", "Start", "Mean Dice", "Worst Dice", "Mean steps"], rows), figure
