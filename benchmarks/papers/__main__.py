"""Rerun the experiments, and write their figures and tables into the docs."""

import argparse
import re
from functools import partial
from pathlib import Path

from benchmarks.papers import anatomy, densities, methods, shading, strip, ventricles
from benchmarks.papers.output import save_figure

PAGES = ("papers.md", "methods.md")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("names", nargs="*", help="the experiments to run; by default all")
    parser.add_argument("--brainweb", type=Path, help="a folder of BrainWeb cases; see docs/papers.md")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[2] / "docs")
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
        print(f"{name}\n\n{table}\n", flush=True)
        if figure is not None:
            save_figure(figure, args.docs / "images" / "papers" / f"{name}.png")
        for page in filter(Path.exists, (args.docs / page for page in PAGES)):
            between_marks = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
            page.write_text(re.sub(between_marks, f"\n{table}\n\n", page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
