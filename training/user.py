"""A simulated user, who prompts for an object in many styles and then corrects the network's errors."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, bounding_box
from isofront.prior.encoding import View
from isofront.prior.geodesic import geodesic_distances
from training.chance import Chance
from training.scenes import Scene, fitted


def first_prompt(chance: Chance, scene: Scene) -> tuple[Scene, View]:
    """A prompt in one of the styles, and the scene through the kind of window that this style gets."""
    extent = max(side.stop - side.start for side in bounding_box(scene.truth)) / chance.shape[0]
    styles = {_click: 0.24, _scribble: 0.05}
    if extent > 0.35 and scene.truth.mean() < 0.45:  # The other prompts show roughly what window suits.
        styles |= {_loop: 0.18, _strokes_on_planes: 0.2 if chance.ndim == 3 else 0.3, _starting_mask: 0.04}
        styles |= {_outlines: 0.14 * (chance.ndim == 3)}
        styles |= {_diameter: 0.15, _box: 0.15 * (extent < 1)}
    style = _strokes_in_each_part if scene.in_parts else chance.pick(styles)
    shows_size = style in (_box, _outlines) or (style is _strokes_on_planes and chance.ndim == 3)
    if shows_size and extent < 1 and chance.happens(0.8):
        scene = fitted(chance, scene)
    blank = View(scene.image, scene.known, np.zeros_like(scene.truth), np.zeros_like(scene.truth))
    view = style(chance, scene, blank)
    inside, outside = view.inside & scene.known, view.outside & scene.known & ~view.inside
    return scene, replace(view, inside=inside, outside=outside)


def corrected(chance: Chance, scene: Scene, view: View, found: Array) -> View | None:
    """The view with strokes added in the errors of `found`, or None where there is little to correct."""
    missed, extra = scene.truth & ~found, found & ~scene.truth & scene.known
    if missed.sum() + extra.sum() < 0.04 * scene.truth.sum():
        return None
    seeds, depths = np.stack([view.inside, view.outside]), _depths(missed, extra)
    for _ in range(chance.pick({1: 0.55, 2: 0.25, 4: 0.2})):
        flaws = depths * (1 + chance.between(0, 0.25) * chance.field(2, 6))
        side, *cell = np.unravel_index(flaws.argmax(), flaws.shape)
        if not depths[side][tuple(cell)]:
            break
        axis = _slice_axis(chance)
        parts = ndimage.label(_section(depths[side], axis, cell[axis]) > 0)[0]
        error = parts == parts[tuple(cell[:axis] + cell[axis + 1 :] if chance.ndim == 3 else cell)]
        stroke = _dab(chance, scene, error) if chance.happens(0.3) else _line(chance, scene, error)
        _draw(scene, seeds[side], axis, cell[axis], stroke)
        near = tuple(slice(max(at - len(found) // 6, 0), at + len(found) // 6) for at in cell)
        depths[side][near] = 0
    return replace(
        view, inside=seeds[0], outside=seeds[1] & ~seeds[0], previous=found if chance.happens(0.7) else None
    )


def _click(chance: Chance, scene: Scene, view: View) -> View:
    for _ in range(chance.pick({1: 0.9, 2: 0.05, 3: 0.05})):
        axis, index = _main_slice(chance, scene, 0.5)
        _draw(scene, view.inside, axis, index, _dab(chance, scene, _section(scene.truth, axis, index)))
    return view


def _scribble(chance: Chance, scene: Scene, view: View) -> View:
    axis, index = _main_slice(chance, scene, 0.5)
    section = _section(scene.truth, axis, index)
    _draw(scene, view.inside, axis, index, _filling(chance, scene, section))
    if chance.happens(0.4):
        _draw(scene, view.outside, axis, index, _surround(chance, scene, section, 0.8))
    return view


def _loop(chance: Chance, scene: Scene, view: View) -> View:
    _mark_slice(chance, scene, view, *_main_slice(chance, scene, 0.7), chance.between(0.1, 0.8))
    return view


def _strokes_on_planes(chance: Chance, scene: Scene, view: View) -> View:
    """Strokes on three planes through the object, or on several parallel slices."""
    gap = chance.log_between(0.15, 0.8)
    if chance.ndim == 2:
        planes = [(0, 0)]
    elif chance.happens(0.65):
        depth = _depths(scene.truth, scene.truth)[0]
        planes = list(enumerate(chance.cell_of(depth >= 0.75 * depth.max())))[
            : chance.pick({2: 0.15, 3: 0.85})
        ]
    else:
        planes = _spread_slices(chance, scene, chance.count(2, 8))
    for axis, index in planes:
        _mark_slice(chance, scene, view, axis, index, gap)
    if chance.happens(0.25 if chance.ndim == 2 else 0.08):  # An unsteady hand strays over the boundary.
        shift = chance.random.integers(-1, 2, chance.ndim) * (1 + (chance.ndim == 2) * chance.count(0, 1))
        return replace(view, inside=np.roll(view.inside, shift, range(chance.ndim)))
    return view


def _strokes_in_each_part(chance: Chance, scene: Scene, view: View) -> View:
    parts, gap = ndimage.label(scene.truth, np.ones((3,) * chance.ndim))[0], chance.log_between(0.15, 1)
    has_loops = chance.happens(0.7)
    for number in np.flatnonzero(np.bincount(parts.ravel()) > 10)[1:]:
        part = replace(scene, truth=parts == number)
        axis, index = _main_slice(chance, part, 0.7)
        _draw(scene, view.inside, axis, index, _filling(chance, scene, _section(part.truth, axis, index)))
        if has_loops:
            _draw(
                scene,
                view.outside,
                axis,
                index,
                _surround(chance, scene, _section(scene.truth, axis, index), gap),
            )
    return view


def _outlines(chance: Chance, scene: Scene, view: View) -> View:
    for axis, index in _spread_slices(chance, scene, chance.pick({1: 0.12, 2: 0.1, 3: 0.6, 5: 0.18})):
        section = _section(scene.truth, axis, index)
        _draw(scene, view.inside, axis, index, section)
        _draw(scene, view.outside, axis, index, ~section)
    return view


def _box(chance: Chance, scene: Scene, view: View) -> View:
    corners = np.array([(side.start - 0.5, side.stop - 0.5) for side in bounding_box(scene.truth)]).T
    slack = chance.random.uniform(-0.01, chance.pick({0.05: 0.3, 0.12: 0.55, 0.3: 0.15}), corners.shape)
    return replace(view, box=corners + slack * [[-1], [1]] * (corners[1] - corners[0]))


def _diameter(chance: Chance, scene: Scene, view: View) -> View:
    axis, index = _main_slice(chance, scene, 0.75)
    parts = ndimage.label(_section(scene.truth, axis, index))[0]
    cells = np.argwhere(parts == np.bincount(parts[parts > 0]).argmax())
    angles = chance.between(0, np.pi) + np.linspace(
        0, np.pi, 12 if chance.happens(0.85) else 2, endpoint=False
    )
    reaches = cells @ np.array([np.cos(angles), np.sin(angles)])
    longest = reaches[:, np.ptp(reaches, axis=0).argmax()]
    ends = cells[[longest.argmin(), longest.argmax()]].astype(float)
    ends += (ends - ends[::-1]) * chance.between(-0.03, 0.03)
    ends += chance.random.normal(0, 0.1 + chance.between(0, 0.04) * np.ptp(longest), ends.shape)
    return replace(view, diameter=np.insert(ends, axis, index, axis=1) if chance.ndim == 3 else ends)


def _starting_mask(chance: Chance, scene: Scene, view: View) -> View:
    """Another tool's mask: nearly right, too large, too small or bumpy."""
    depth, clearance = _depths(scene.truth, ~scene.truth)
    error = depth.max() * chance.log_between(0.03, 0.7)
    start = depth - clearance > error * (chance.between(-1, 1) + 0.6 * chance.field(2, 9))
    return replace(view, previous=start if start.any() else scene.truth)


def _mark_slice(chance: Chance, scene: Scene, view: View, axis: int, index: int, gap: float) -> None:
    section = _section(scene.truth, axis, index)
    if section.any():
        _draw(scene, view.inside, axis, index, _filling(chance, scene, section))
        _draw(scene, view.outside, axis, index, _surround(chance, scene, section, gap))


def _filling(chance: Chance, scene: Scene, region: Array) -> Array:
    """Strokes within a 2D region: a line, a cross, hatching, or a line that follows its outline."""
    style = chance.pick({"line": 0.45, "cross": 0.3, "hatching": 0.12, "contour": 0.13})
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    if style == "contour" or (chance.ndim == 2 and depth.max() < 4):
        level = depth.max() * chance.between(0.25, 0.9)
        ridge = (depth >= ndimage.maximum_filter(depth, 3) - 0.5) & (depth < level)
        stroke = region & ((np.abs(depth - level) < _half_width(chance, scene)) | ridge)
        stroke &= _section(chance.field(3, 6), 0, 0) > chance.between(-2, 0.3)
    elif style == "hatching":
        across = _turned(chance, region.shape, (0, 0), chance.between(0, np.pi))[1]
        stroke = across % (len(region) * chance.between(0.08, 0.2)) < 2 * _half_width(chance, scene)
        stroke &= depth > depth.max() * chance.between(0.15, 0.5)
    else:
        stroke = _line(chance, scene, region, depth, crossed=style == "cross")
    return stroke if stroke.any() else _dab(chance, scene, region)


def _surround(chance: Chance, scene: Scene, region: Array, gap: float) -> Array:
    """An uneven loop round a 2D region, or arcs of one, at about `gap` times its radius."""
    clearance = ndimage.distance_transform_edt(~region)
    wobble = np.exp(chance.between(0.05, 0.35) * _section(chance.field(4, 9), 0, 0))
    offset = clearance - np.maximum(gap * np.sqrt(region.sum() / np.pi) * wobble, 1.5)
    loop = (np.abs(offset) < _half_width(chance, scene)) & ~region
    if chance.happens(0.5):  # Most people do not go into the holes.
        loop &= ~ndimage.binary_fill_holes(offset < -1)
    elif chance.happens(0.4):  # Some do, and into narrow gaps too.
        loop |= (offset < 0) & (clearance > 1) & (clearance >= ndimage.maximum_filter(clearance, 3) - 0.3)
    if chance.happens(0.25):
        loop &= _section(chance.field(2, 6), 0, 0) > chance.between(-0.6, 0.6)
    return loop


def _line(
    chance: Chance, scene: Scene, region: Array, depth: Array | None = None, *, crossed: bool = False
) -> Array:
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1] if depth is None else depth
    deepest, angle = depth.max(), chance.between(0, np.pi)
    centre, line = chance.cell_of(depth >= 0.85 * deepest), np.zeros_like(region)
    for turn in (0, np.pi / 2)[: 1 + crossed]:
        along, across = _turned(chance, region.shape, centre, angle + turn)
        wave = chance.between(0, 0.4) * deepest * np.sin(along * chance.between(1, 3) / deepest)
        reach = deepest * chance.log_between(0.6, 8)
        line |= (np.abs(across - wave) < _half_width(chance, scene)) & (np.abs(along) < reach)
    return line & (depth > chance.between(0.2, 0.6) * deepest)


def _dab(chance: Chance, scene: Scene, region: Array) -> Array:
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    centre = chance.cell_of(depth >= chance.between(0.35, 0.8) * depth.max())
    radius = 0.55 * scene.voxels.min() if chance.happens(0.8) else chance.between(0.5, 2) / chance.cell
    return region & (np.hypot(*_turned(chance, region.shape, centre, 0)) <= radius)


def _half_width(chance: Chance, scene: Scene) -> float:
    return max(0.6, 0.6 * min(scene.voxels.min(), 3)) * (chance.between(1, 2.5) if chance.happens(0.3) else 1)


def _turned(
    chance: Chance, shape: tuple[int, ...], centre: tuple[int, ...], angle: float
) -> tuple[Array, Array]:
    y, x = (index - at for index, at in zip(np.indices(shape, sparse=True), centre, strict=True))
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _slice_axis(chance: Chance) -> int:
    return 0 if chance.ndim == 2 or chance.happens(0.88) else chance.count(1, 2)


def _areas(scene: Scene, axis: int) -> Array:
    return np.count_nonzero(scene.truth.swapaxes(0, axis).reshape(len(scene.truth), -1), axis=1)


def _main_slice(chance: Chance, scene: Scene, least_share: float) -> tuple[int, int]:
    axis = _slice_axis(chance)
    areas = _areas(scene, axis)
    return axis, chance.cell_of(areas >= least_share * areas.max())[0]


def _spread_slices(chance: Chance, scene: Scene, count: int) -> list[tuple[int, int]]:
    axis, margin = _slice_axis(chance), chance.between(0.02, 0.14)
    shares = np.linspace(margin, 1 - margin, count) if count > 1 else np.array([0.5])
    shares = np.clip(shares + chance.random.normal(0, 0.04, count), 0.01, 0.99)
    totals = np.cumsum(_areas(scene, axis))
    return [(axis, int(index)) for index in np.searchsorted(totals, shares * totals[-1])]


def _section(field: Array, axis: int, index: int) -> Array:
    return field if field.ndim == 2 else field.take(index, axis)


def _draw(scene: Scene, seeds: Array, axis: int, index: int, stroke: Array) -> None:
    """Add a 2D stroke to the seeds, through the thickness of one of the scan's slices."""
    if seeds.ndim == 2:
        seeds |= stroke
    else:
        thickness = max(round(scene.voxels[axis]), 1)
        first = index - (thickness - index % 2) // 2
        np.moveaxis(seeds, axis, 0)[max(first, 0) : first + thickness] |= stroke


def _depths(region: Array, other: Array) -> Array:
    """How far each cell lies within each of two regions."""
    return np.minimum(
        geodesic_distances(np.zeros((0, *region.shape), np.float32), 1, (~region, ~other), 2), 99
    )
