"""Small jobs that between them take every path of the methods, as the arguments of `segment`."""

import numpy as np

import isofront
from isofront import phantoms
from isofront.models import METHODS


def jobs():
    disc, ball, shaded = phantoms.ball((1, 1), radius=14), phantoms.ball((2, 1.5, 1.5)), phantoms.shaded(96)
    brain, texture = phantoms.brain(8.0, shading=0.3), phantoms.textured()
    noise = np.random.default_rng(0).normal(0, 10, (*disc.labels.shape, 5))
    channels = disc.image.data[..., None] * np.arange(1, 6) + noise
    mask = np.indices(ball.labels.shape)[1] > 2
    marked = {"image": ball.image, "seeds": ball.seeds, "mask": mask}
    whole = {"image": brain.image, "mask": brain.mask}
    return {method: marked | {"method": method} for method in METHODS if method != "snake"} | {
        "one class painted": {"image": disc.image, "seeds": disc.seeds == 1},
        "a start": {"image": disc.image, "start": disc.labels == 1},
        "a texture": {"image": texture.image, "seeds": texture.seeds},
        "blur": marked | {"method": isofront.NPMM(blur=4.0)},
        "local phase": {"image": disc.image, "seeds": disc.seeds, "method": isofront.NPMM(edges="phase")},
        "a shaded brain": whole | {"classes": 3},
        "an atlas": whole | {"prior": {k: brain.fractions[k] for k in (1, 2, 3)}},
        "uneven classes": {"image": shaded.image, "classes": 2},
        "shading and strokes": {"image": shaded.image, "seeds": shaded.seeds},
        "two channels": {"image": channels[..., :2], "channel_axis": -1},
        "five channels": {"image": channels, "channel_axis": -1, "seeds": disc.seeds},
        "ms-rsf on shading": {"image": shaded.image, "method": "ms-rsf"},
        "ms-rsf on three classes": whole | {"classes": 3, "method": "ms-rsf"},
        "merging regions": {"image": disc.image, "method": "region-competition"},
        "classes by spread": {"image": texture.image, "method": "bhattacharyya"},
    }


JOBS = jobs()
