"""What goes on the page. It names no file and no date, since those often identify a patient."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from isofront import __version__
from isofront.image import Image
from isofront.measure.volumes import COLUMN_NAMES
from isofront.report import selection
from isofront.report.charts import convergence_chart, histogram_chart
from isofront.report.greyscale import is_colour
from isofront.report.overview import Overview
from isofront.report.panels import SvgPanel, map_panel, scan_panel
from isofront.report.places import ObjectPlace
from isofront.report.reportable import Reportable
from isofront.report.section import Section
from isofront.report.svg import ChartLayout
from isofront.report.templating import render
from isofront.report.uncertainty import uncertain_share
from isofront.report.view_3d import view_3d_data
from isofront.settings import settings_of

MOST_CHANNELS = 4
MOST_SLICES = 100
FEWEST_SLICES = 12
STEPPER_BYTES = 2_000_000
PRINTED_SLICES = 12
PRINTED_ROWS = 200


def report_page(result: Reportable) -> str:
    overview, image = Overview(result), result.image
    central = selection.central_sections(overview)
    channels = 1 if is_colour(image) else min(len(image.channels), MOST_CHANNELS)
    rows = [[scan_panel(section, channel) for section in central] for channel in range(channels)]
    is_3d = len(central) == 3
    stepper = _stepper(overview, rows[0][0]) if is_3d else None
    has_close_ups = is_3d and len(overview.objects) > 1
    mapped = central[0]
    if has_close_ups and len(overview.outlined) == 1 and overview.main_object is not None:
        # Among objects that lie far apart, one would be a dot in the whole view.
        mapped = selection.close_up(overview, overview.main_object)
    charts = histogram_chart(result), convergence_chart(result)
    return render(
        "report.html",
        result=result,
        overview=overview,
        rows=rows,
        objects=_object_table(overview, stepper["indices"] if stepper else []),
        stepper=stepper,
        view_3d=view_3d_data(overview) if is_3d and overview.outlined else None,
        projection=scan_panel(selection.projection(overview)) if has_close_ups else None,
        close_ups=[_close_up(overview, each) for each in overview.objects if has_close_ups],
        close_ups_first=overview.lists_all and selection.misses_an_object(central),
        maps=_maps(mapped),
        uncertain_share=uncertain_share(result),
        charts=[chart and (chart, ChartLayout(chart)) for chart in charts],
        facts=_image_facts(image),
        settings=_settings(result),
        version=__version__,
    )


def summary_fragment(result: Reportable) -> str:
    panels = [scan_panel(section) for section in selection.central_sections(Overview(result))]
    return render("summary.html", result=result, panels=panels)


def _stepper(overview: Overview, central: SvgPanel) -> dict[str, Any]:
    most = min(max(STEPPER_BYTES // central.length, FEWEST_SLICES), MOST_SLICES)
    indices = selection.shown_slices(overview, most)
    return {
        "indices": indices,
        "panels": [
            scan_panel(selection.section_at(overview, overview.planes[0], index)) for index in indices
        ],
        "first": central.cutout.index,
        "occupied": len(selection.occupied_slices(overview)),
        "printed": indices[:: math.ceil(len(indices) / PRINTED_SLICES)],
    }


def _close_up(overview: Overview, place: ObjectPlace) -> SvgPanel:
    panel = scan_panel(selection.close_up(overview, place))
    own = [tag for tag in panel.tags if tag.number == place.number]
    return replace(panel, title=f"No. {place.number}, slice {panel.cutout.index}", tags=own)


def _maps(section: Section) -> list[SvgPanel]:
    result = section.overview.result
    section = replace(section, cutout=replace(section.cutout, most=selection.SLICE_PIXELS))
    maps = [(result.styles[number].name, section.fraction(number)) for number in result.foreground]
    if (uncertainty := result.segmentation.uncertainty) is not None:
        maps.append(("Uncertainty", section.cutout.pixels_of(uncertainty, result.segmentation.box)))
    return [map_panel(section.cutout, title, shares) for title, shares in maps]


def _object_table(overview: Overview, shown_slices: Sequence[int]) -> dict[str, Any] | None:
    if not overview.objects:
        return None
    result = overview.result
    size = COLUMN_NAMES[result.volume_unit]
    listed = sum(each.row[size] for each in overview.objects)
    return {
        "titles": _column_titles(result, result.objects[0]),
        "rows": [
            (each, selection.best_slice(each, shown_slices) if shown_slices else None)
            for each in overview.objects
        ],
        "counts": Counter(row["label"] for row in result.objects),
        "listed_share": listed / sum(row[size] for row in result.objects),
        "printed": PRINTED_ROWS,
    }


def _column_titles(result: Reportable, row: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """The columns of ``objects.csv`` to show, each with its title and unit."""
    image = result.image
    length = "mm" if image.calibrated else result.volume_unit
    titles = {
        COLUMN_NAMES[result.volume_unit]: ("Volume" if len(image.shape) == 3 else "Area", result.volume_unit),
        f"longest_diameter_{length}": ("Longest diameter", length),
        "mean": ("Mean", row["unit"]),
        "max": ("Maximum", row["unit"]),
        "suv_peak": ("SUVpeak", ""),
        "tlg": ("TLG", "g"),
    }
    return {column: title for column, title in titles.items() if column in row}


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
