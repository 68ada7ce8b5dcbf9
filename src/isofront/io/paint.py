"""Pictures in colour, and strokes that were painted on a layer: one class a colour."""

import colorsys
from dataclasses import replace

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import ClassStyle, Image

_MOST_COLOURS = 16
_SAME = 12.0  # As a distance in RGB: what rounding under a soft brush can do to a colour.
_GREY = 24  # The most that the components of a grey differ by.


def split_colours(samples: Array) -> tuple[Array, Array | None]:
    """Grey or RGB, and the alpha if some pixels are clear. Grey that was saved as RGB is grey again."""
    alpha = None
    if samples.shape[-1] in (2, 4):
        samples, alpha = samples[..., :-1], samples[..., -1]
        alpha = alpha if alpha.min() == 0 < alpha.max() else None
    grey = all(np.array_equal(samples[..., 0], samples[..., k]) for k in range(1, samples.shape[-1]))
    return samples[..., 0] if grey else samples, alpha


def painted_classes(layer: Image, alpha: Array | None, name: object) -> Image:
    """Number the colours of a layer by hue: red, then yellow, green and blue, and greys last.

    The background is what is transparent; else black or white; else, for strokes on a grey picture, every
    grey. The blends along a soft brush's edge go to their paint where it makes up half of them.
    """
    rgb = _eight_bits(layer.data if layer.has_channels else np.stack([layer.data] * 3, axis=-1))
    codes = rgb.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    painted, background = _painted(rgb, codes, alpha)
    colours, which, counts = np.unique(codes[painted], return_inverse=True, return_counts=True)
    solid = np.bincount(which, _is_flat(np.where(painted, codes, -1))[painted], len(colours)) > 0
    touching = _touches_another(codes, painted)
    apart = np.bincount(which, touching[painted], len(colours)) < counts / 2
    paints = _paints(_unpacked(colours), counts, solid | apart, background, name)
    labels = np.zeros(layer.shape, np.uint8)
    labels[painted] = _nearest_paint(_unpacked(colours), paints, background)[which]
    styles = {number: ClassStyle("", (int(r), int(g), int(b))) for number, (r, g, b) in enumerate(paints, 1)}
    return replace(layer, data=labels, has_channels=False, styles=styles)


def _painted(rgb: Array, codes: Array, alpha: Array | None) -> tuple[Array, Array | None]:
    """Which pixels were painted, and the colour of the background if it has one."""
    if alpha is not None:
        # A translucent brush leaves a lower alpha than an opaque one touching it.
        return (alpha > alpha.max() / 2) | (_is_flat(alpha) & (alpha > 0)), None
    colours, counts = np.unique(codes, return_counts=True)
    greys = np.ptp(_unpacked(colours), axis=1) <= _GREY
    if np.count_nonzero(greys) > 2 * _MOST_COLOURS and greys @ counts > codes.size / 2:
        return np.ptp(rgb, axis=-1) > 4 * _GREY, None
    commonest = int(np.argmax(counts))
    if colours[0] != 0 and not greys[commonest]:
        return np.ones(codes.shape, bool), None
    background = colours[commonest] if greys[commonest] else colours[0]
    return codes != background, _unpacked(background)


def _paints(colours: Array, counts: Array, distinct: Array, background: Array | None, name: object) -> Array:
    """The colours that were meant: `distinct` ones, and those that are no blend of others."""
    paints: list[int] = []
    strength = counts if background is None else np.linalg.norm(colours - background, axis=1)
    pending = np.lexsort((-counts, -strength, ~distinct))
    while len(pending):
        if len(paints) == _MOST_COLOURS:
            raise InputError(
                f"{name} has more than {_MOST_COLOURS} colours. Paint each class in one colour on a "
                "transparent or black layer of its own, and save that layer as PNG."
            )
        paints.append(pending[0])
        pending = pending[1:]
        pending = pending[distinct[pending] | ~_is_blend(colours[pending], colours[paints], background)]
    # Where two strokes cross, their blend can be met before one of them.
    for paint in [each for each in paints if not distinct[each]]:
        others = [each for each in paints if each != paint]
        if any(_is_blend(colours[[paint]], colours[others[: n + 1]], background) for n in range(len(others))):
            paints = others
    return np.array(sorted(colours[paints], key=_hue)).reshape(-1, 3)


def _is_blend(colours: Array, paints: Array, background: Array | None) -> Array:
    """Which colours are the last paint, or mix it with the background, with another paint, or with both."""
    mixes = [[other] for other in paints]
    if background is not None:
        mixes += [[background], *([background, other] for other in paints[:-1])]
    return np.asarray(
        np.any([_blend(colours, paints[-1], mix)[1] <= _SAME * len(mix) for mix in mixes], axis=0)
    )


def _nearest_paint(colours: Array, paints: Array, background: Array | None) -> Array:
    numbers, best = np.zeros(len(colours), np.uint8), np.full(len(colours), np.inf)
    for number, paint in enumerate(paints, 1):
        distance = np.linalg.norm(colours - paint, axis=1)
        share, off = (1, distance) if background is None else _blend(colours, paint, [background])
        closer = (share >= 0.5) & (off <= _SAME) & (distance < best)
        numbers[closer], best[closer] = number, distance[closer]
    return numbers


def _blend(colours: Array, paint: Array, others: list[Array]) -> tuple[Array, Array]:
    """The share of the paint in each colour's nearest mix of it and the others, and how far off that is."""
    ways = np.array(others) - paint
    shares = np.maximum((colours - paint) @ np.linalg.pinv(ways), 0)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    return 1 - shares.sum(axis=1), np.linalg.norm(paint + shares @ ways - colours, axis=1)


def _is_flat(values: Array) -> Array:
    """Where a pixel equals the four round it, as no pixel of a brush's edge does."""
    return np.asarray(np.all([values == each for each in _four_neighbours(values)], axis=0))


def _touches_another(codes: Array, painted: Array) -> Array:
    others = _four_neighbours(np.where(painted, codes, -1))
    return np.asarray(np.any([(each != codes) & (each >= 0) for each in others], axis=0))


def _four_neighbours(values: Array) -> list[Array]:
    wide = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(1, 1)] * 2, mode="edge")
    return [wide[..., :-2, 1:-1], wide[..., 2:, 1:-1], wide[..., 1:-1, :-2], wide[..., 1:-1, 2:]]


def _hue(colour: Array) -> tuple[bool, float, float]:
    hue, _, value = colorsys.rgb_to_hsv(*colour)
    grey = bool(np.ptp(colour) <= _GREY)
    return grey, 0 if grey else (hue + 1 / 12) % 1, -value  # Crimson counts as red.


def _unpacked(codes: Array) -> Array:
    return np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=-1).astype(float)


def _eight_bits(rgb: Array) -> Array:
    if rgb.dtype.kind == "f":
        rgb = np.rint(255 * np.clip(np.nan_to_num(rgb), 0, 1)).astype(np.uint8)
    return (rgb >> 8 if rgb.max() > 255 else rgb).astype(np.uint8)
