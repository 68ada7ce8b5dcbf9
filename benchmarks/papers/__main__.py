"""Rerun the experiments, and write their figures and tables into the docs."""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.papers import anatomy, densities, methods, shading, strip, ventricles
from benchmarks.papers.output import save_figure
from benchmarks.tables import DOCS, publish

PAGES = ("papers.md", "methods.md")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("names", nargs="*", help="the experiments to run; by default all")
    parser.add_argument("--brainweb", type=Path, help="a folder of BrainWeb cases; see docs/papers.md")
    parser.add_argument("--docs", type=Path, default=DOCS)
    args = parser.parse_args()
    experiments = {
        "estimators": densities.estimators,
        "fit-error": densities.fit_error,
        "strip": strip.fractions,
        "ventricles": ventricles.on_phantom,
        "thorax": anatomy.thorax,
        "pelvis": anatomy.pelvis,
        "starts": shading.starts,
        "gallery": methods.gallery,
        "spreads": methods.spreads,
        "phase": methods.phase,
    }
    if args.brainweb:
        experiments["brainweb"] = partial(ventricles.on_brainweb, args.brainweb)
    if unknown := set(args.names) - set(experiments):
        parser.error(f"no experiment {', '.join(sorted(unknown))}; choose from {', '.join(experiments)}")
    for name in args.names or experiments:
        table, figure = experiments[name]()
        publish(name, table, [args.docs / page for page in PAGES])
        if figure is not None:
            save_figure(figure, args.docs / "images" / "papers" / f"{name}.png")


if __name__ == "__main__":
    main()
