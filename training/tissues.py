"""An image that is painted one tissue at a time, and the kinds of surroundings that can be painted on it."""

import numpy as np

from isofront.arrays import Array
from training import shapes
from training.chance import Chance, smooth_step


class Painting:
    """Tissues whose intensities come from a small palette, so that neighbours often look alike.

    Attributes:
        image: (channels, *shape) float32.
        soft: The intensity of most organs and muscles.
        filler: The intensity of what lies between them, such as fat or fluid.
        air: The intensity outside the body. In a CT it lies far from the others, and so does `bone`.
        size: The object's radius, which sets the scale of everything else.
    """

    def __init__(self, chance: Chance, size: float, channels: int) -> None:
        self.chance, self.size, self.channels = chance, size, channels
        self.grid = chance.warped_grid(size)
        self.grain = chance.log_between(0.006, 0.07)
        is_ct = chance.happens(0.3)
        self.soft = self.any_level(0.2, 0.7)
        step = chance.between(0.2, 0.7) * (-1 if is_ct else chance.sign())
        self.filler = self.soft + step * self.any_level(0.6, 1.2)
        self.air = self.soft - chance.between(2, 7) if is_ct else np.minimum(self.filler, self.soft - 0.25)
        self.bone = self.soft + chance.between(1, 5) if is_ct else self.any_level(-0.1, 1.1)
        self.image = self.tissue(self.level())

    def any_level(self, low: float = 0.0, high: float = 1.0) -> Array:
        levels = self.chance.random.uniform(low, high, (self.channels, *[1] * self.chance.ndim))
        return levels.astype(np.float32)

    def level(self) -> Array:
        kind = self.chance.pick({"soft": 0.5, "filler": 0.14, "any": 0.26, "air": 0.05, "bone": 0.05})
        return self.any_level() if kind == "any" else getattr(self, kind) + self.any_level(-0.09, 0.09)

    def tissue(self, level: Array, grain: float = 1.0) -> Array:
        """A level with a texture, and sometimes with streaks or specks of another tissue."""
        chance, size = self.chance, self.size
        texture = chance.field(0.03 * size, 0.4 * size, stretched=chance.happens(0.3))
        values = level + self.any_level(0.5, 1) * (self.grain * grain * chance.between(0, 2)) * texture
        if chance.happens(0.25 * min(grain, 1.5)):
            specks = chance.between(1, 2.2) - chance.field(
                0.04 * size, 0.13 * size, stretched=chance.happens(0.6)
            )
            other = self.filler if chance.happens(0.5) else self.any_level()
            values += smooth_step(specks, 0.8) * ((other - level) * chance.between(0.2, 0.8))
        return values

    def paint(self, distance: Array, values: Array, softness: float = 1.0) -> None:
        self.image += smooth_step(distance, softness * self.chance.cell) * (values - self.image)

    def rim(self, distance: Array, level: Array, gaps: float) -> None:
        """Paint a thin layer round a shape. More of it is missing as `gaps` rises from −2."""
        chance = self.chance
        thickness = chance.field(0.25 * self.size, 0.7 * self.size) - gaps
        thickness = np.clip(thickness * (self.size * chance.log_between(0.02, 0.14)), 0, 0.3 * self.size)
        share = smooth_step(distance - thickness, chance.cell) - smooth_step(distance, chance.cell)
        self.image += share * (level - self.image)


def patches(painting: Painting) -> None:
    chance, size = painting.chance, painting.size
    for _ in range(chance.count(1, 4)):
        width = min(size * chance.between(0.25, 0.8), 9)
        edge = (
            1.3
            * width
            * (chance.field(width, width, stretched=chance.happens(0.4)) + chance.between(-0.3, 1.2))
        )
        if chance.happens(0.25):
            edge = np.abs(edge) - size * chance.between(0.03, 0.2)
        if chance.happens(0.35):
            painting.rim(edge, painting.filler, chance.between(-2, 0))
        painting.paint(edge, painting.tissue(painting.level()))


def two_tissues(painting: Painting) -> None:
    """One darker and one brighter than soft tissue, so that a mix of the two looks like it."""
    chance = painting.chance
    width = min(painting.size * chance.log_between(0.15, 0.7), 9)
    painting.image = painting.tissue(painting.soft + painting.any_level(0.15, 0.6))
    edge = 1.3 * width * (chance.field(width, width) + chance.between(-0.8, 0.8))
    painting.paint(edge, painting.tissue(painting.soft - painting.any_level(0.15, 0.6)))


def packed_organs(painting: Painting) -> None:
    _pack(painting, painting.chance.between(0.1, 0.9), painting.chance.between(0.5, 1.6))


def muscles(painting: Painting) -> None:
    """Bellies of one tissue, streaked with filler, among which an object of like intensity hardly shows."""
    chance, size = painting.chance, painting.size
    painting.grain *= 0.6
    _pack(painting, chance.between(0, 0.15), chance.between(0.5, 1.8))
    streaks = chance.field(0.03 * size, 0.1 * size, stretched=True) - chance.between(0, 1.5)
    share = np.clip(streaks * (chance.field(0.3 * size, 0.7 * size) + 1).clip(0, 2), 0, 2)
    painting.image += chance.log_between(0.03, 0.3) * share * (painting.filler - painting.image)


def _pack(painting: Painting, variety: float, width: float) -> None:
    """Organs of this relative width, with septa and pockets of filler between them."""
    chance, size = painting.chance, painting.size
    index, gaps = shapes.compartments(chance, painting.grid, size * width)
    levels = [painting.level() if chance.happens(variety) else painting.soft for _ in range(index.max() + 1)]
    levels = np.reshape(levels, (len(levels), -1)).T.take(index, axis=1)
    painting.image = levels + painting.tissue(painting.soft) - painting.soft
    septa = (
        size
        * chance.log_between(0.015, 0.13)
        * (chance.field(0.2 * size, 0.6 * size) + chance.between(0, 1.5))
    )
    share = smooth_step(gaps - septa, chance.cell) - smooth_step(gaps + np.maximum(septa, 0), chance.cell)
    painting.image += np.maximum(share, 0) * (painting.tissue(painting.filler) - painting.image)


def folded_layers(painting: Painting) -> None:
    """Three tissues in winding layers, as in a brain."""
    chance, size = painting.chance, painting.size
    width = min(size * chance.log_between(0.12, 0.45), 6)
    depth = (
        1.3 * width * (chance.field(width, width, stretched=chance.happens(0.3)) + chance.between(-0.3, 0.8))
    )
    step = chance.sign() * painting.any_level(0.12, 0.35)
    painting.image = painting.tissue(painting.soft + step)
    painting.paint(depth, painting.tissue(painting.soft))
    painting.paint(depth + width * chance.between(0.8, 1.8), painting.soft - step * chance.between(1, 2))


def strata(painting: Painting) -> None:
    """Wavy layers across the image, as ultrasound shows them."""
    chance, size = painting.chance, painting.size
    depth = shapes.height(chance, painting.grid, np.zeros(chance.ndim))
    depth += chance.between(0, 0.15) * size * chance.field(0.1 * size, 0.5 * size, stretched=True)
    knots = np.cumsum(chance.random.exponential(size * chance.between(0.04, 0.3) + 0.3, 400)) - 35
    levels = chance.random.normal(0, chance.between(0.04, 0.2), 400)
    profile = np.interp(np.arange(-35, 35, 0.1), knots, levels).astype(np.float32)
    painting.image = painting.tissue(painting.soft, 2) + profile.take(
        (depth * 10 + 350).astype(int), mode="clip"
    )


def aerated(painting: Painting) -> None:
    """Vessels in air, as in a lung."""
    chance = painting.chance
    painting.air = painting.soft - chance.between(0.7, 2)
    painting.filler = painting.soft - 0.1
    painting.image = painting.tissue(painting.air)
    width = painting.size * chance.log_between(0.04, 0.2)
    painting.paint(shapes.vessels(chance, painting.grid, chance.count(2, 9), width), painting.soft, 1.5)


def plain(painting: Painting) -> None:
    """The one tissue that the painting starts with."""


def push_aside(painting: Painting, centre: Array, distance: Array) -> None:
    """Displace the painting so that it wraps round the object, as tissue does round a growing mass."""
    chance = painting.chance
    pull = chance.between(0.4, 0.9) * np.exp(np.maximum(distance, 0) * (-1 / (0.6 * painting.size)))
    last, flat = chance.shape[0] - 1, 0
    for along, at in zip(chance.grid, centre.tolist(), strict=True):
        source = (along + pull * (at - along)) / chance.cell + (last + 1) / 2
        flat = flat * (last + 1) + np.clip(source, 0, last).astype(np.int32)
    painting.image = painting.image.reshape(painting.channels, -1).take(flat, axis=1)


def add_neighbours(painting: Painting, centre: Array, distance: Array, own_level: Array) -> Array:
    """Paint organs, bones and vessels round an object, and return the object as they have dented it.

    Some have nearly the object's `own_level`, and only a thin plane, or the shape, parts them from it.
    """
    chance, size = painting.chance, painting.size
    for _ in range(chance.count(0, 3)):
        radius = size * chance.log_between(0.3, 1.8)
        place = centre + chance.direction() * (0.65 * size + radius * chance.between(0.4, 1.1))
        maker = chance.pick({shapes.mass: 0.8, shapes.tube: 0.2})
        other = maker(chance, painting.grid, place, radius)
        if chance.happens(0.35):
            distance = np.maximum(distance, size * chance.between(0, 0.06) - other)
        if chance.happens(0.5):
            painting.rim(other, painting.filler, chance.between(-2, 0.5))
        is_bone = chance.happens(0.2)
        level = own_level + painting.any_level(-0.08, 0.08) if chance.happens(0.3) else painting.level()
        if chance.happens(0.5):
            other = np.maximum(other, size * chance.between(0, 0.08) - distance)
        painting.paint(other, painting.bone if is_bone else painting.tissue(level))
        if is_bone or chance.happens(0.15):
            painting.paint(other + radius * chance.between(0.08, 0.25), painting.tissue(painting.level()))
    if chance.happens(0.25):
        width = size * chance.log_between(0.04, 0.2)
        painting.paint(shapes.vessels(chance, painting.grid, chance.count(1, 4), width), painting.level())
    return distance


def add_clutter(painting: Painting) -> None:
    """Small vessels, ribs, folds and pockets of gas, in patches."""
    chance, size = painting.chance, painting.size
    for _ in range(chance.count(1, 2)):
        pattern = chance.field(0.06 * size, 0.2 * size, stretched=chance.happens(0.6))
        pattern = 3 * np.abs(pattern) if chance.happens(0.35) else 1.5 - pattern
        pattern -= chance.between(-0.5, 0.3) + 0.6 * chance.field(0.3 * size, 0.7 * size)
        level = painting.filler if chance.happens(0.4) else painting.level()
        painting.image += smooth_step(pattern, 0.8) * chance.between(0.3, 1) * (level - painting.image)


def add_host(painting: Painting, centre: Array, level: Array) -> None:
    """A larger organ or muscle that holds the object, or lies against it, and has far plainer edges."""
    chance, size = painting.chance, painting.size
    place = centre + chance.direction() * size * chance.between(0.1, 0.9)
    maker = chance.pick({shapes.mass: 0.5, shapes.organ: 0.25, shapes.lobed: 0.25})
    host = maker(chance, painting.grid, place, size * chance.between(1, 2.2))
    if chance.happens(0.7):
        around = painting.filler if chance.happens(0.7) else painting.air
        painting.paint(host - size * chance.log_between(0.08, 0.8), painting.tissue(around))
    painting.paint(host, painting.tissue(level + chance.sign() * painting.any_level(0, 0.13), 1.5))


def add_mantle(painting: Painting, distance: Array, level: Array) -> None:
    """A layer of like tissue that is stretched over the object, as muscle is, with plainer edges beyond."""
    chance, size = painting.chance, min(painting.size, 25)
    thickness = chance.field(0.4 * size, 0.8 * size, stretched=chance.happens(0.4)) + chance.between(0, 1.5)
    outer = distance - size * chance.log_between(0.06, 0.3) * thickness
    if chance.happens(0.8):
        around = painting.filler if chance.happens(0.75) else painting.air
        extent = size * chance.log_between(0.08, 0.6) * (1.3 + chance.field(0.4 * size, 0.8 * size))
        painting.paint(outer - extent, painting.tissue(around))
    values = painting.tissue(level + chance.sign() * painting.any_level(0, 0.14), 1.5)
    if chance.happens(0.6):
        streaks = chance.field(0.03 * size, 0.12 * size, stretched=True) - chance.between(0.3, 1.6)
        values += chance.log_between(0.1, 0.6) * streaks.clip(0, 1.5) * (painting.filler - values)
    painting.paint(outer, values)


def add_body_outline(painting: Painting, centre: Array, distance: Array) -> None:
    """Surround the anatomy with a layer of fat and then air, as round a limb."""
    chance, size = painting.chance, painting.size
    radius = size * chance.log_between(1.1, 5)
    middle = centre + chance.direction() * (radius - size * chance.between(0.5, 1.1)) * chance.between(0.4, 1)
    offsets = painting.grid - middle.astype(np.float32).reshape(-1, *[1] * chance.ndim)
    if chance.ndim == 3 and chance.happens(0.7):
        offsets[0] *= chance.between(0, 0.4)
    wall = size * chance.between(0, 0.3) * chance.happens(0.6)
    skin = np.minimum(np.sqrt(np.square(offsets).sum(axis=0)) - radius, distance - wall)
    painting.paint(-skin, painting.tissue(painting.filler))
    painting.paint(size * chance.log_between(0.04, 0.6) - skin, painting.air)
