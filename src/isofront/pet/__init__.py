"""True fractions for objects under a blur that is wider than a voxel, as in PET."""

from isofront.pet.channel_choice import blurred_channel
from isofront.pet.sharpened import Sharpened, SharpObject
from isofront.pet.sharpening import sharpen

__all__ = ["SharpObject", "Sharpened", "blurred_channel", "sharpen"]
