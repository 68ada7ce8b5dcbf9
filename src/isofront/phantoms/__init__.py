"""Generated images with known answers. The same arguments always give the same arrays."""

from isofront.phantoms.ct import abdomen
from isofront.phantoms.cues import equal_means, multimodal, shaded, step_to_ridge, textured
from isofront.phantoms.head import brain
from isofront.phantoms.microscopy import nuclei
from isofront.phantoms.organs import pelvis, thick_slices
from isofront.phantoms.pet import pet_lesions, thorax
from isofront.phantoms.phantom import Phantom
from isofront.phantoms.simple import ball, strip

__all__ = [
    "Phantom",
    "abdomen",
    "ball",
    "brain",
    "equal_means",
    "multimodal",
    "nuclei",
    "pelvis",
    "pet_lesions",
    "shaded",
    "step_to_ridge",
    "strip",
    "textured",
    "thick_slices",
    "thorax",
]
