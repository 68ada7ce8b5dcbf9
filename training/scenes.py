"""Generated images, each with one object whose true extent is known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, bounding_box
from isofront.prior.window import fitted_window, stretched
from training import scanner, shapes, tissues
from training.chance import Chance, smooth_step
from training.tissues import Painting

_SHAPES = {
    shapes.mass: 0.3, shapes.organ: 0.17, shapes.lobed: 0.23, shapes.spiky: 0.06, shapes.tube: 0.14,
    shapes.wall: 0.06, shapes.folds: 0.02, shapes.scattered: 0.02,
}  # fmt: skip
_SURROUNDINGS = {
    tissues.patches: 0.11, tissues.packed_organs: 0.25, tissues.muscles: 0.2, tissues.folded_layers: 0.18,
    tissues.aerated: 0.08, tissues.two_tissues: 0.12, tissues.strata: 0.02, tissues.plain: 0.04,
}  # fmt: skip
_MODALITIES = {
    2: {"slice": 0.55, "pet": 0.05, "ultrasound": 0.25, "radiograph": 0.15},
    3: {"slice": 0.82, "pet": 0.16, "ultrasound": 0.02},
}


@dataclass(frozen=True, eq=False)
class Scene:
    """`image` is (channels, *shape) float32, and `voxels` is the scan's voxel size in cells.

    An object that is `in_parts` needs a seed in each.
    """

    image: Array
    truth: Array
    known: Array
    voxels: Array
    in_parts: bool

    def mirrored(self, chance: Chance) -> "Scene":
        """The same scene, flipped at random, which is far cheaper than a new one."""
        flips = (..., *(slice(None, None, chance.sign()) for _ in chance.shape))
        return replace(
            self, **{name: getattr(self, name)[flips].copy() for name in ("image", "truth", "known")}
        )


def fitted(chance: Chance, scene: Scene) -> Scene:
    """The scene through a window that is stretched to its object, as prompts that show its size allow."""
    bounds = np.array([(side.start, side.stop - 1) for side in bounding_box(scene.truth)], float).T
    bounds += (bounds[1] - bounds[0]) * chance.random.normal([[-0.03], [0.03]], 0.06, bounds.shape)
    unit = (1.0,) * chance.ndim
    window = fitted_window(chance.shape, bounds, stretched(bounds, unit))
    image, known = window.image(tuple(scene.image), scene.known)
    truth = known & window.region(tuple(map(slice, (0,) * chance.ndim, chance.shape)), scene.truth)
    return Scene(image, truth, known, scene.voxels / window.steps, scene.in_parts) if truth.any() else scene


def generate_scene(chance: Chance) -> Scene:
    while (scene := _attempt(chance)) is None:
        pass
    return scene


def _attempt(chance: Chance) -> Scene | None:
    # A window is placed by a guess. If objects filled it neatly, the network would confirm every guess.
    size = chance.log_between(*chance.pick({(10, 23): 0.8, (5.5, 10): 0.07, (23, 40): 0.08, (40, 100): 0.05}))
    centre = chance.random.normal(0, size * chance.between(0.05, 0.25), chance.ndim)
    modality = chance.pick(_MODALITIES[chance.ndim])
    channels = (
        chance.count(2, 3) if modality == "slice" and chance.happens(0.3 if chance.ndim == 2 else 0.05) else 1
    )
    painting = Painting(chance, size, channels)
    is_layered = modality == "ultrasound" and chance.happens(0.7)
    surroundings = tissues.strata if is_layered else chance.pick(_SURROUNDINGS)
    shape = chance.pick(_SHAPES) if modality == "slice" or chance.happens(0.35) else shapes.mass
    distance = shape(chance, painting.grid, centre, size)
    is_network = chance.ndim == 2 and modality != "ultrasound" and chance.happens(0.05)
    if is_network:
        distance = shapes.vessels(chance, painting.grid, chance.count(5, 18), chance.between(0.25, 0.8))
    surroundings(painting)
    is_thin = is_network or shape in (shapes.tube, shapes.wall, shapes.folds)
    level = _object_level(painting, modality, surroundings, is_thin)
    if surroundings is not tissues.aerated and not is_network and chance.happens(0.3):
        tissues.add_host(painting, centre, level)
    if not is_thin and surroundings is not tissues.aerated and chance.happens(0.25):
        tissues.push_aside(painting, centre, distance)
    if surroundings is tissues.aerated:
        distance = _add_chest_wall(painting, centre, distance)
    elif not is_network:
        distance = tissues.add_neighbours(painting, centre, distance, level)
        if modality != "pet" and chance.happens(0.5 if surroundings is tissues.muscles else 0.12):
            tissues.add_mantle(painting, distance, level)
        if chance.happens(0.6 if surroundings is tissues.muscles else 0.3):
            tissues.add_body_outline(painting, centre, distance)
        if surroundings is not tissues.plain and chance.happens(0.45):
            tissues.add_clutter(painting)

    truth = distance < 0
    if not is_network and shape is not shapes.scattered and truth.any():
        parts = ndimage.label(truth)[0]
        truth = parts == np.bincount(parts[truth]).argmax()
        if chance.happens(0.6):  # Otherwise the other parts stay, as look-alikes that are not meant.
            distance = np.where((distance < 0) & ~truth, chance.cell, distance)
    if truth.sum() < 60:
        return None

    visible = distance if is_thin or chance.happens(0.55) else _as_seen(painting, distance)
    if modality == "pet":
        _paint_uptake(painting, visible)
    else:
        _paint_object(painting, visible, level, is_thin)
    image = painting.image
    if modality == "slice" and not is_thin and chance.happens(0.07 if chance.ndim == 2 else 0.02):
        image = _grain_alone(chance, distance) + 0.1 * chance.between(0, 1) * image
    if modality == "ultrasound":
        image = scanner.add_echo_artefacts(chance, image, truth)
    elif modality == "radiograph":
        image = scanner.add_superimposed(chance, image, painting.grid, size)
    voxels = scanner.voxel_sizes(chance, 30 if is_network else size, modality)
    noise = chance.log_between(0.01, 0.15) if modality == "pet" else chance.log_between(0.004, 0.09)
    known = scanner.field_of_view(chance, truth)
    if (truth & known).sum() < 40:
        return None
    image = scanner.scan(chance, image, voxels, modality, noise)
    return Scene(image, truth & known, known, voxels, is_network or shape is shapes.scattered)


def _add_chest_wall(painting: Painting, centre: Array, distance: Array) -> Array:
    """Often, soft tissue on one side, which the object may touch with no edge between them."""
    chance = painting.chance
    if chance.happens(0.45):
        return distance
    inward = shapes.height(chance, painting.grid, centre) + painting.size * chance.between(0.3, 1.3)
    painting.paint(inward, painting.tissue(painting.soft))
    painting.paint(
        np.abs(inward + painting.size * chance.between(0.3, 0.8)) - 0.1 * painting.size, painting.level()
    )
    return np.maximum(distance, -inward)


def _grain_alone(chance: Chance, distance: Array) -> Array:
    """An object of the same mean as its surroundings, which is smoother or rougher than they are."""
    spread = 0.1 * chance.between(2, 5) ** (chance.sign() * (smooth_step(distance, chance.cell) - 0.5))
    return spread * chance.field(0.2, 0.6)


def _as_seen(painting: Painting, distance: Array) -> Array:
    """What shows of an object. An outline also takes in margins that look like the tissue round them."""
    chance, size = painting.chance, min(painting.size, 20)
    margin = chance.between(0, 0.05) + chance.between(0, 0.09) * chance.field(0.3 * size, 0.7 * size)
    return distance + size * np.maximum(margin, -0.03)


def _object_level(painting: Painting, modality: str, surroundings: object, is_thin: bool) -> Array:
    chance = painting.chance
    if surroundings is tissues.aerated:
        return painting.soft + (painting.air - painting.soft) * (chance.between(0, 0.7) * chance.happens(0.3))
    if modality == "ultrasound" and chance.happens(0.85):
        return painting.soft * chance.between(0, 0.7)
    is_between = surroundings in (tissues.two_tissues, tissues.folded_layers, tissues.muscles)
    if chance.happens(0.3 if is_thin else 0.8 if is_between else 0.5):
        return painting.soft + chance.sign() * painting.any_level(0, 0.15) * chance.between(0.2, 1)
    if chance.happens(0.12):
        return painting.bone if chance.happens(0.7) else painting.air
    return painting.soft + chance.sign() * painting.any_level(0.12, 0.9)


def _paint_object(painting: Painting, distance: Array, level: Array, is_thin: bool) -> None:
    chance, size = painting.chance, painting.size
    is_even = chance.happens(0.85 if is_thin else 0.35)
    values = painting.tissue(level, 0.5 if is_even else chance.between(0.5, 2.5))
    depth = max(-float(distance.min()), 0.3 * size * (size > 40))
    contrast = float(np.abs(level - painting.soft).mean())
    for _ in range(0 if is_even else chance.count(1, 2)):
        # Necrosis in the middle, patches anywhere, or a capsule or cortex at the edge.
        kind = chance.pick({"core": 0.35, "patches": 0.45, "shell": 0.2})
        part = (chance.field(0.1 * size, 0.4 * size) + chance.between(0.2, 1.6)) * (0.25 * size)
        if kind == "core":
            part = distance + depth * chance.between(0.25, 0.7) + 0.3 * part
        elif kind == "shell":
            part = -distance - depth * chance.between(0.08, 0.3)
        if kind == "patches" and chance.happens(0.3):  # Vessels or fat, such as a hilum holds.
            values += smooth_step(part + 0.15 * size, chance.cell) * (painting.level() - values)
            continue
        change = (
            chance.sign() * painting.any_level(0.3, 1) * (0.12 + 0.6 * contrast) * chance.between(0.3, 1.3)
        )
        values += smooth_step(part, size * chance.log_between(0.05, 0.4)) * change
    if not is_even and chance.happens(0.25):  # Septa or laminae, which are edges but not the object's.
        sheets = np.abs(chance.field(0.2 * size, 0.5 * size, stretched=chance.happens(0.5))) * (0.4 * size)
        values += smooth_step(sheets, 2 * chance.cell) * (
            chance.between(0.3, 1.4) * (painting.filler - level)
        )
    if not is_even and chance.happens(0.12):  # An infiltrate, through which the anatomy still shows.
        values += chance.between(0.2, 0.7) * (np.clip(painting.image, level - 0.5, level + 0.5) - values)
    if chance.happens(0.05):  # A grain of its own, which may be all that sets it apart.
        values += chance.between(0.08, 0.3) * chance.field(0.2, 1)
    if chance.happens(0.25):  # One side may border on a layer of a second tissue.
        painting.rim(distance, 2 * level - painting.filler, chance.between(-0.5, 0.8))
    if chance.happens(0.7 if contrast < 0.15 else 0.3):
        rim = painting.filler if chance.happens(0.7) else painting.level()
        painting.rim(
            distance, level + (rim - level) * min(chance.log_between(0.15, 1.5), 1), chance.between(-1.8, 0.8)
        )
    softness = (
        size * chance.log_between(0.08, 0.3) / chance.cell if chance.happens(0.2) and not is_thin else 1
    )
    painting.paint(distance, values, max(softness, 1))


def _paint_uptake(painting: Painting, distance: Array) -> None:
    """A tracer's uptake: faint anatomy, and a lesion that may be patchy or cold within."""
    chance, size = painting.chance, painting.size
    painting.image = np.clip(painting.image, 0, 1.5) * chance.log_between(0.04, 0.6)
    unevenness = chance.between(0.1, 0.7) * chance.happens(0.8)
    uptake = np.exp(unevenness * chance.field(0.08 * size, 0.5 * size).clip(-1.5, 2.5))
    if chance.happens(0.45):
        core = (
            distance
            - distance.min() * chance.between(0.2, 0.7)
            + 0.12 * size * chance.field(0.2 * size, 0.5 * size)
        )
        uptake *= 1 - chance.between(0.3, 0.95) * smooth_step(core, 0.2 * size)
    if chance.happens(0.3):
        place = chance.direction() * size * chance.between(1.3, 2)
        painting.paint(
            shapes.mass(chance, painting.grid, place, size * chance.between(0.2, 0.8)), chance.between(0.3, 2)
        )
    painting.paint(distance, uptake[None] * chance.between(0.7, 1.3))
