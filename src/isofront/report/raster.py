"""Slices as compressed pictures."""

import base64
import io
from itertools import pairwise

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw

from isofront.arrays import Array
from isofront.report.overview import Overview
from isofront.report.reportable import Reportable
from isofront.report.section import Section
from isofront.report.selection import central_sections, misses_an_object, projection

# Smaller pictures are enlarged so much on the page that JPEG's blocks would show.
LOSSLESS_PIXELS = 96 * 96
OVERSAMPLING = 3
GAP = 6


def data_address(pixels: Array, lossless: bool = False) -> str:
    """A `data:` address that holds a grey, RGB or RGBA picture."""
    kind = "png" if lossless or pixels.shape[0] * pixels.shape[1] <= LOSSLESS_PIXELS else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(_encoded(Picture.fromarray(pixels), kind)).decode()}"


def draw_thumbnail(result: Reportable, size: int) -> bytes:
    overview = Overview(result)
    # One plane can look right while the object leaks out of it, so a volume gets all three.
    sections = central_sections(overview)
    if misses_an_object(sections):
        sections[-1] = projection(overview)
    pictures = [_drawn(section, size) for section in sections]
    height = max(each.height for each in pictures)
    row = Picture.new("RGB", (sum(each.width + GAP for each in pictures) - GAP, height))
    left = 0
    for each in pictures:
        row.paste(each, (left, (height - each.height) // 2))
        left += each.width + GAP
    return _encoded(row, "jpeg")


def _drawn(section: Section, size: int) -> Picture.Image:
    """The scan and the outlines, `size` pixels along the longer side."""
    cutout = section.cutout
    zoom = OVERSAMPLING * size / max(cutout.size)
    from_canvas = np.linalg.inv(np.vstack([zoom * cutout.to_screen, [0, 0, 1]]))[:2].ravel().tolist()
    width, height = (max(round(zoom * side / OVERSAMPLING), 1) * OVERSAMPLING for side in cutout.size)
    scan = Picture.fromarray(section.pixels())
    canvas = scan.transform(
        (width, height), Picture.Transform.AFFINE, from_canvas, Picture.Resampling.BILINEAR
    )
    canvas = canvas.convert("RGB")
    pen = ImageDraw.Draw(canvas)
    for number, outline in section.outlines.items():
        points = zoom * cutout.on_screen(outline.points)
        for start, stop in pairwise(outline.starts):
            pen.line(points[start:stop].ravel().tolist(), section.overview.colour(number), 2 * OVERSAMPLING)
    return canvas.reduce(OVERSAMPLING)


def _encoded(picture: Picture.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=88, subsampling=0, compress_level=3)
    return buffer.getvalue()
