"""Results made from a known truth, so that a test of what is drawn does not depend on a method."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from isofront.arrays import whole_box
from isofront.models.base import Model
from isofront.palette import complete_styles
from isofront.segmentation import Segmentation
from isofront.settings import setting


@dataclass(frozen=True)
class Truth(Model):
    name = "truth"
    stiffness: float = setting(1.0, "How stiff the outline is.")
    reach: float | None = setting(None, "How far it looks, in mm.")

    def run(self, problem):
        raise NotImplementedError


def known_result(image, fractions, *, box=None, mask=None, seeds=None, styles=None, warnings=(), **found):
    """`fractions` are by class number. The last class lies beyond `box`."""
    box = box or whole_box(image.shape)
    stack = np.stack([part[box] for part in fractions.values()]).astype(np.float32)
    segmentation = Segmentation(tuple(fractions), box, max(fractions), stack, 0.5 - stack, True, "At rest.")
    volumes = {number: float(part.sum()) * image.voxel_size / 1000 for number, part in fractions.items()}
    return SimpleNamespace(
        image=image,
        segmentation=replace(segmentation, **found),
        model=Truth(stiffness=2.5),
        mask=mask,
        seeds=seeds,
        styles=complete_styles(fractions, styles),
        volumes=volumes,
        label_volumes=volumes,
        volume_unit="mL",
        warnings=warnings,
    )


def result_of(phantom, **changes):
    return known_result(phantom.image, phantom.fractions, mask=phantom.mask, seeds=phantom.seeds, **changes)
