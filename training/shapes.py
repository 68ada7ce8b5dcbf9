"""Random shapes, each as a rough signed distance that is negative inside."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from training.chance import Chance


def mass(chance: Chance, grid: Array, centre: Array, radius: float, roughness: float = 1.0) -> Array:
    """An ellipsoid that may be boxy, bent, tapered and bumpy, like a tumour or a solid organ."""
    ratios = np.array([1, chance.between(0.42, 1), chance.between(0.3, 1)][: chance.ndim])
    semi_axes = radius * ratios ** chance.pick({0.3: 0.12, 1.0: 0.58, 1.6: 0.3})
    # Bodies are scanned along their length, so what is long often lies across the slices.
    turn = (
        np.linalg.qr(np.eye(chance.ndim) + 0.25 * chance.rotation())[0]
        if chance.happens(0.35)
        else chance.rotation()
    )
    to_unit = (turn / semi_axes[:, None]).astype(np.float32)
    unit = (to_unit @ grid.reshape(chance.ndim, -1)).reshape(grid.shape)
    unit -= (to_unit @ centre).astype(np.float32).reshape(-1, *[1] * chance.ndim)
    if chance.happens(0.25):
        unit[-1] += chance.between(0.3, 1.6) * (np.square(unit[0]) - 0.35)
    if chance.happens(0.3):
        unit[1:] *= np.clip(1 + chance.between(0.1, 0.7) * unit[0], 0.45, 3)
    squares = np.square(unit)
    norm = np.sqrt(np.square(squares).sum(axis=0)) if chance.happens(0.12) else squares.sum(axis=0)
    if chance.happens(0.15):  # A spindle, with pointed ends.
        norm = np.square(squares[0] + np.sqrt(squares[1:].sum(axis=0)))
    distance = np.sqrt(norm) - 1
    distance += roughness * chance.between(0, 0.16) * chance.field(0.25 * radius, 0.6 * radius)
    distance += roughness * chance.between(0, 0.2) ** 2 * chance.field(0.07 * radius, 0.15 * radius)
    return distance * float(np.sqrt(semi_axes.min() * semi_axes.mean()))


def organ(chance: Chance, grid: Array, centre: Array, radius: float) -> Array:
    """A smooth body with flat or hollow faces where others press on it."""
    distance, rounding = mass(chance, grid, centre, 1.15 * radius, 0.5), 0.15 * radius
    for _ in range(chance.count(1, 3)):
        size = radius * chance.log_between(0.3, 2)
        place = centre + chance.direction() * (size + radius * chance.between(0, 0.5))
        dent = size - np.sqrt(sum(np.square(x - at) for x, at in zip(grid, place.tolist(), strict=True)))
        distance = np.maximum(distance, dent) + np.square(
            np.maximum(rounding - np.abs(distance - dent), 0)
        ) / (4 * rounding)
    return distance


def scattered(chance: Chance, grid: Array, centre: Array, radius: float) -> Array:
    """Two or three separate bodies of one class."""
    way = chance.direction()
    places = [0.6 * way, -0.6 * way, 0.7 * chance.direction()][: chance.count(2, 3)]
    return np.min(
        [mass(chance, grid, centre + radius * at, radius * chance.between(0.3, 0.55)) for at in places],
        axis=0,
    )


def lobed(chance: Chance, grid: Array, centre: Array, radius: float) -> Array:
    if chance.happens(0.25):  # A head with a long tail.
        way = chance.direction()
        segments = _path(chance, centre - 0.6 * radius * way, way, 0.3 * chance.direction(), 1.7 * radius, 1)
        widths = radius * np.geomspace(chance.between(0.25, 0.45), chance.between(0.08, 0.2), 5)
        body = _capsules(grid, [[*each[:-2], *widths[k : k + 2]] for k, each in enumerate(segments)])
        return body + 0.04 * radius * chance.field(0.15 * radius, 0.4 * radius)
    if chance.happens(0.65):
        bumps = chance.field(0.13 * radius, 0.35 * radius)
        return mass(chance, grid, centre, 0.9 * radius) + radius * chance.between(0.06, 0.3) * bumps
    lobes = [
        mass(chance, grid, centre + 0.45 * radius * chance.direction(), radius * chance.between(0.4, 0.75))
        for _ in range(chance.count(2, 4))
    ]
    return np.min(lobes, axis=0)


def spiky(chance: Chance, grid: Array, centre: Array, radius: float) -> Array:
    """A body with tapering processes, like a spiculated nodule or a vertebra."""
    width = radius * chance.between(0.1, 0.3)
    spikes = [
        [*centre, *(centre + radius * chance.between(0.8, 1.3) * chance.direction()), width, 0.3 * width]
        for _ in range(chance.count(2, 7))
    ]
    return np.minimum(mass(chance, grid, centre, 0.75 * radius, 1.5), _capsules(grid, spikes))


def tube(chance: Chance, grid: Array, centre: Array, radius: float) -> Array:
    """A vessel, an arch or a long bone, which may branch and may leave the window."""
    width = max(radius * chance.log_between(0.07, 0.33), chance.cell)
    length = radius * chance.between(1, 2.5 if chance.happens(0.5) else 1.1)
    heading, bend = chance.direction(), chance.direction() * chance.between(0, 0.8)
    start = centre - 0.5 * radius * bend
    segments = [each for way in (1, -1) for each in _path(chance, start, way * heading, bend, length, width)]
    for _ in range(chance.count(1, 5) if chance.happens(0.5) else 0):
        parent = segments[chance.count(0, len(segments) - 1)]
        thinner = max(parent[-1] * chance.between(0.45, 0.9), 0.8 * chance.cell)
        segments += _path(chance, np.array(parent[: chance.ndim]), chance.direction(), 0, length, thinner)
    distance = _capsules(grid, segments)
    if chance.happens(0.2):
        head = np.array(segments[chance.count(0, 3)][: chance.ndim])
        distance = np.minimum(distance, mass(chance, grid, head, width * chance.between(1.6, 3)))
    return distance


def wall(chance: Chance, grid: Array, centre: Array, radius: float) -> Array:
    """A hollow organ's wall, which may be open on one side."""
    thickness = max(radius * chance.log_between(0.05, 0.22), 0.8 * chance.cell)
    distance = np.abs(mass(chance, grid, centre, radius - thickness / 2, 0.4)) - thickness
    distance += chance.between(0, 0.3) * thickness * chance.field(0.4 * radius, radius)
    if chance.happens(0.35):
        distance = np.maximum(distance, height(chance, grid, centre) - radius * chance.between(0, 0.6))
    return distance


def folds(chance: Chance, grid: Array, centre: Array, radius: float) -> Array:
    """A folded sheet or a branching mass within an envelope, like cortex or white matter."""
    width = radius * chance.between(0.1, 0.3)
    pattern = chance.field(width, width)
    pattern = np.abs(pattern) - chance.between(0.4, 0.9) if chance.happens(0.5) else pattern - 0.2
    return np.maximum(1.3 * width * pattern, mass(chance, grid, centre, 1.1 * radius))


def vessels(chance: Chance, grid: Array, count: int, width: float) -> Array:
    """Wandering tubes all over the window."""
    segments = []
    for _ in range(count):
        start, own = chance.random.uniform(-18, 18, chance.ndim), width * chance.log_between(0.4, 1.3)
        if segments and chance.happens(0.5):
            start = np.array(segments[chance.count(0, len(segments) - 1)][: chance.ndim])
        segments += _path(chance, start, chance.direction(), 0, chance.between(10, 40), own)
    return _capsules(grid, segments)


def height(chance: Chance, grid: Array, origin: Array) -> Array:
    """The signed distance from a plane through `origin`, which lies along the axes a third of the time."""
    normal = np.eye(chance.ndim)[chance.count(0, chance.ndim - 1)] * chance.sign()
    normal = normal if chance.happens(0.33) else chance.direction()
    return np.tensordot(normal.astype(np.float32), grid, 1) - float(normal @ origin)


def compartments(chance: Chance, grid: Array, size: float) -> tuple[Array, Array]:
    """Packed cells, like muscles or loops of bowel: each one's index, and the distance from the walls."""
    squeeze = chance.rotation() * np.array([chance.log_between(0.25, 1), 1, 1][: chance.ndim])[:, None]
    count = int(np.clip((48 / size) ** chance.ndim * abs(np.linalg.det(squeeze)), 4, 40))
    sites = chance.random.uniform(-24, 24, (count, chance.ndim)) @ squeeze.T
    places = squeeze.astype(np.float32) @ grid.reshape(chance.ndim, -1)
    index, gaps = _nearest_sites(places, sites.astype(np.float32))
    return index.reshape(chance.shape), gaps.reshape(chance.shape)


def _path(
    chance: Chance, start: Array, heading: Array, bend: Array | float, length: float, width: float
) -> list:
    segments, taper = [], chance.between(0.85, 1.03)
    for _ in range(4):
        heading = heading + bend + 0.15 * chance.direction()
        heading = heading / np.linalg.norm(heading)
        end = start + heading * length / 4
        segments.append([*start, *end, width, width * taper])
        start, width = end, width * taper
    return segments


def _capsules(grid: Array, segments: list) -> Array:
    """The union of segments, each given as its two ends and its radius at each."""
    places = grid.reshape(len(grid), -1)
    return _capsule_distances(places, np.array(segments, np.float32)).reshape(grid.shape[1:])


@kernel
def _capsule_distances(places: Array, segments: Array) -> Array:
    ndim, size = places.shape
    least = np.full(size, 99, np.float32)
    xs, ys, zs, solid = places[0], places[1], places[ndim - 1], np.float32(ndim == 3)
    for each in segments:
        x0, y0, z0, width, widening = each[0], each[1], each[ndim - 1], each[-2], each[-1] - each[-2]
        dx, dy, dz = each[ndim] - x0, each[ndim + 1] - y0, solid * (each[2 * ndim - 1] - z0)
        scale = np.float32(1) / (dx * dx + dy * dy + dz * dz)
        for at in range(size):
            x, y, z = xs[at] - x0, ys[at] - y0, solid * (zs[at] - z0)
            share = min(max((x * dx + y * dy + z * dz) * scale, np.float32(0)), np.float32(1))
            x, y, z = x - share * dx, y - share * dy, z - share * dz
            least[at] = min(least[at], np.sqrt(x * x + y * y + z * z) - width - share * widening)
    return least


@kernel
def _nearest_sites(places: Array, sites: Array) -> tuple[Array, Array]:
    ndim, size = places.shape
    first, second, index = (
        np.full(size, 1e6, np.float32),
        np.full(size, 1e6, np.float32),
        np.zeros(size, np.int32),
    )
    xs, ys, zs, solid = places[0], places[1], places[ndim - 1], np.float32(ndim == 3)
    for k in range(len(sites)):
        x0, y0, z0 = sites[k, 0], sites[k, 1], sites[k, ndim - 1]
        for at in range(size):
            x, y, z = xs[at] - x0, ys[at] - y0, solid * (zs[at] - z0)
            square = x * x + y * y + z * z
            index[at] += (np.int32(k) - index[at]) * (square < first[at])
            second[at] = min(second[at], max(first[at], square))
            first[at] = min(first[at], square)
    return index, (np.sqrt(second) - np.sqrt(first)) * np.float32(0.5)
