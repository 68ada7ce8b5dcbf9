"""What goes on the page. It names no file and no date, since those often identify a patient."""

import zlib
from dataclasses import dataclass
from typing import Any

from isofront import __version__
from isofront.arrays import Array
from isofront.image import Image
from isofront.measure.volumes import COLUMN_NAMES
from isofront.report.charts import convergence_chart, histogram_chart
from isofront.report.overview import Overview, is_colour
from isofront.report.raster import data_address
from isofront.report.reportable import Reportable
from isofront.report.section import Section, as_bytes, central_sections, object_sections
from isofront.report.solid import solid_data
from isofront.report.svg import SUBPIXELS, ChartLayout, outline_path
from isofront.report.templating import render
from isofront.settings import settings_of

MOST_CHANNELS = 4
MOST_OBJECTS = 15
MOST_SLICES = 100
FEWEST_SLICES = 8
STEPPER_BYTES = 1_500_000
PRINTED_SLICES = 12


@dataclass(frozen=True, eq=False)
class Panel:
    """A section as the template draws it. `paths` holds each outline's id, class and path data."""

    section: Section
    title: str
    picture: str
    strokes: str | None
    paths: list[tuple[str, int, str]]

    @property
    def matrix(self) -> str:
        """From the paths' units to mm, as SVG's `matrix` takes it."""
        scaled = self.section.to_screen / [SUBPIXELS, SUBPIXELS, 1]
        return " ".join(f"{value:.6g}" for value in scaled.T.ravel())

    @property
    def picture_size(self) -> tuple[int, int]:
        return self.section.shape[1] * SUBPIXELS, self.section.shape[0] * SUBPIXELS


def report_page(result: Reportable) -> str:
    overview = Overview(result)
    central = central_sections(overview)
    image = result.image
    channels = 1 if is_colour(image) else min(len(image.channels), MOST_CHANNELS)
    rows = [[_scan_panel(section, channel) for section in central] for channel in range(channels)]
    slices = _stepper_panels(overview, rows[0][0])
    charts = histogram_chart(result), convergence_chart(result)
    return render(
        "report.html",
        result=result,
        overview=overview,
        rows=rows,
        slices=slices,
        first_slice=next((i for i, each in enumerate(slices) if each.section.index == central[0].index), 0),
        printed_every=-(-len(slices) // PRINTED_SLICES),
        maps=_map_panels(central[0]),
        charts=[chart and (chart, ChartLayout(chart)) for chart in charts],
        solid=solid_data(overview) if len(central) == 3 else None,
        objects=_object_table(overview),
        facts=_image_facts(image),
        settings=_settings(result),
        version=__version__,
    )


def summary_fragment(result: Reportable) -> str:
    panels = [_scan_panel(section, 0) for section in central_sections(Overview(result))]
    return render("summary.html", result=result, panels=panels)


def _scan_panel(section: Section, channel: int) -> Panel:
    paths = []
    for number, outline in section.outlines.items():
        path = outline_path(outline)
        # A notebook shows many results in one document, so an id depends on what it names.
        name = zlib.crc32(f"{section.title}{section.most}{channel}{path}".encode())
        paths.append((f"outline-{name:x}", number, path))
    strokes = None if section.strokes is None else data_address(section.strokes, lossless=True)
    return Panel(section, section.title, data_address(section.pixels(channel)), strokes, paths)


def _stepper_panels(overview: Overview, typical: Panel) -> list[Panel]:
    weight = len(typical.picture) + sum(len(path) for _, _, path in typical.paths)
    most = min(max(STEPPER_BYTES // weight, FEWEST_SLICES), MOST_SLICES)
    return [_scan_panel(section, 0) for section in object_sections(overview, most)]


def _map_panels(central: Section) -> list[Panel]:
    section = Section(central.overview, central.plane, central.index, 384)
    result = section.overview.result
    found = result.segmentation

    def panel(title: str, shares: Array) -> Panel:
        return Panel(section, title, data_address(as_bytes(shares), lossless=True), None, [])

    rows = zip(found.class_numbers, section.fractions, strict=True)
    panels = [panel(result.styles[number].name, fractions) for number, fractions in rows]
    if found.uncertainty is not None:
        panels.append(panel("Uncertainty", section.of_box(found.uncertainty, 0.0)))
    return panels


def _object_table(overview: Overview) -> dict[str, Any] | None:
    """The largest objects, where they say more than the classes' volumes do: as lesions, or on PET."""
    result = overview.result
    rows = [] if overview.background is None else result.objects
    if not rows or (len(rows) == len(overview.outlined) and "suv_peak" not in rows[0]):
        return None
    size, unit = COLUMN_NAMES[result.volume_unit], f" ({rows[0]['unit']})" * bool(rows[0]["unit"])
    titles = {size: f"Size ({result.volume_unit})", "mean": f"Mean{unit}", "max": f"Maximum{unit}"}
    if "suv_peak" in rows[0]:
        titles |= {"suv_peak": "SUVpeak", "tlg": "TLG (g)"}
    largest = sorted(rows, key=lambda row: -row[size])[:MOST_OBJECTS]
    centre = [column for column in rows[0] if column.startswith("centre_")]
    return {"titles": titles, "rows": largest, "centre": centre, "count": len(rows)}


def _image_facts(image: Image) -> dict[str, str]:
    spacing = " × ".join(f"{step:.4g}" for step in image.spacing) + " mm"
    facts = {
        "Size": " × ".join(map(str, image.shape)),
        "Spacing": spacing if image.calibrated else "unknown",
        "Channels": str(image.data.shape[-1]) if image.has_channels else "",
        "Modality": image.modality,
        "Unit of the values": image.unit,
    }
    return {name: text for name, text in facts.items() if text}


def _settings(result: Reportable) -> list[dict[str, Any]]:
    return [
        {
            "name": each.name,
            "value": "automatic" if (value := getattr(result.model, each.name)) is None else value,
            "changed": value != each.default,
            "help": each.about.help,
        }
        for each in settings_of(type(result.model))
    ]
