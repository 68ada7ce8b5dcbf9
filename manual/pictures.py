"""Make the pictures of the README and the guides, by running the guides' own examples.

The picture of a study's index needs Chromium on the PATH.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from matplotlib import pyplot

import isofront
from isofront.cli.demo import CLICK
from isofront.phantoms import thick_slices
from manual import DOCS
from manual.examples import follow

IMAGES = DOCS / "images"
_ORANGE = "#e69f00"


def draw_click(path):
    """The demo's click on its slice, then the outline in the three planes through the click."""
    image = thick_slices().image
    fraction = isofront.segment(image, CLICK).fractions[1]
    figure, panels = pyplot.subplots(1, 4, figsize=(12, 3.3), layout="constrained")
    titles = ("One click", "Axial", "Coronal", "Sagittal")
    for axes, title, across in zip(panels, titles, (2, 2, 1, 0), strict=True):
        plane = [axis for axis in range(3) if axis != across]
        centres = [(np.arange(image.shape[a]) - CLICK.position[a]) * image.spacing[a] for a in plane]
        values, shares = (each.take(int(CLICK.position[across]), across).T for each in (image.data, fraction))
        axes.pcolormesh(*centres, values, cmap="gray", vmin=30, vmax=270, shading="gouraud")
        if axes is panels[0]:
            axes.plot(0, 0, "o", color=_ORANGE, markersize=11, markeredgecolor="black")
        else:
            axes.contour(*centres, shares, [0.5], colors=_ORANGE, linewidths=2.2)
        axes.set(xlim=(38, -38), ylim=(-38, 38), xticks=[], yticks=[], aspect=1)
        axes.set_title(title, fontsize=14)
    figure.savefig(path)


def photograph(page, path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1000, "height": 300})
        tab.goto(page.absolute().as_uri())
        tab.screenshot(path=path, full_page=True)


def main():
    pyplot.rcParams["savefig.dpi"] = 85
    draw_click(IMAGES / "click.png")
    for guide in sorted((DOCS / "guides").glob("*.md")):
        name = f"{guide.stem}.png"
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            follow(guide)
            if guide.stem == "study":
                photograph(Path("results/index.html"), name)
            shutil.copy(name, IMAGES / "guides" / name)


if __name__ == "__main__":
    main()
