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
from isofront.report.section import central_sections

# Smaller pictures are enlarged so much on the page that JPEG's blocks would show.
LOSSLESS_PIXELS = 96 * 96
OVERSAMPLING = 3


def data_address(pixels: Array, lossless: bool = False) -> str:
    """A `data:` address that holds a grey, RGB or RGBA picture."""
    kind = "png" if lossless or pixels.shape[0] * pixels.shape[1] <= LOSSLESS_PIXELS else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(_encoded(Picture.fromarray(pixels), kind)).decode()}"


def draw_thumbnail(result: Reportable, size: int) -> bytes:
    section = central_sections(Overview(result))[0]
    zoom = OVERSAMPLING * size / max(section.size)
    to_canvas = np.vstack([zoom * section.to_screen, [0, 0, 1]])
    width, height = (max(round(zoom * side / OVERSAMPLING), 1) * OVERSAMPLING for side in section.size)
    canvas = (
        Picture.fromarray(section.pixels())
        .transform(
            (width, height),
            Picture.Transform.AFFINE,
            np.linalg.inv(to_canvas)[:2].ravel().tolist(),
            Picture.Resampling.BILINEAR,
        )
        .convert("RGB")
    )
    pen = ImageDraw.Draw(canvas)
    for number, outline in section.outlines.items():
        points = outline.points @ to_canvas[:2, :2].T + to_canvas[:2, 2]
        for start, stop in pairwise(outline.starts):
            pen.line(points[start:stop].ravel().tolist(), section.overview.colour(number), OVERSAMPLING + 1)
    return _encoded(canvas.reduce(OVERSAMPLING), "jpeg")


def _encoded(picture: Picture.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=88, subsampling=0, compress_level=3)
    return buffer.getvalue()
