"""Sections as the templates draw them."""

import zlib
from dataclasses import dataclass, field

from isofront.arrays import Array
from isofront.report.cutout import Cutout
from isofront.report.raster import data_address
from isofront.report.section import Section, as_bytes
from isofront.report.svg import SUBPIXELS, outline_path
from isofront.report.tags import Tag


@dataclass(frozen=True, eq=False)
class SvgPanel:
    """One picture of the page.

    Attributes
    ----------
    picture, seeds
        `data:` addresses.
    window : str
        The grey window in words.
    paths : list[tuple[str, int, str]]
        Each outline's id, class and path data.
    spans : list[tuple[int, str]]
        Each box's or diameter's class and points.
    """

    cutout: Cutout
    title: str
    picture: str
    window: str = ""
    seeds: str | None = None
    paths: list[tuple[str, int, str]] = field(default_factory=list)
    spans: list[tuple[int, str]] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)

    @property
    def matrix(self) -> str:
        """From the paths' units to mm, as SVG's `matrix` takes it."""
        scaled = self.cutout.to_screen / [SUBPIXELS, SUBPIXELS, 1]
        return " ".join(f"{value:.6g}" for value in scaled.T.ravel())

    @property
    def picture_size(self) -> tuple[int, int]:
        return self.cutout.shape[1] * SUBPIXELS, self.cutout.shape[0] * SUBPIXELS

    @property
    def length(self) -> int:
        """About how many characters it adds to the page."""
        return len(self.picture) + sum(len(path) for _, _, path in self.paths)


def scan_panel(section: Section, channel: int = 0) -> SvgPanel:
    cutout, paths = section.cutout, []
    for number, outline in section.outlines.items():
        path = outline_path(outline)
        # A notebook shows many results in one document, so an id depends on what it names.
        name = zlib.crc32(f"{cutout.title}{cutout.most}{channel}{path}".encode())
        paths.append((f"outline-{name:x}", number, path))
    return SvgPanel(
        cutout,
        cutout.title,
        data_address(section.pixels(channel)),
        section.window_text(channel),
        None if section.seeds is None else data_address(section.seeds, lossless=True),
        paths,
        [(label, " ".join(f"{value:.6g}" for value in line.ravel())) for label, line in section.spans],
        section.tags,
    )


def map_panel(cutout: Cutout, title: str, shares: Array) -> SvgPanel:
    """Values from 0 to 1, shown from black to white."""
    return SvgPanel(cutout, title, data_address(as_bytes(shares), lossless=True))
