"""Generated images with known answers. The same arguments always give the same arrays."""

from isofront.phantoms.head import brain
from isofront.phantoms.organs import pelvis, thick_slices
from isofront.phantoms.pet import pet_lesions, thorax
from isofront.phantoms.phantom import Phantom
from isofront.phantoms.simple import ball, strip

__all__ = [
    "Phantom",
    "ball",
    "brain",
    "pelvis",
    "pet_lesions",
    "strip",
    "thick_slices",
    "thorax",
]
