"""True fractions for objects under a blur that is wider than a voxel, as in PET."""

from isofront.pet.channels import blurred_channel
from isofront.pet.objects import sharpen
from isofront.pet.sharpened import Sharpened, SharpObject

__all__ = ["SharpObject", "Sharpened", "blurred_channel", "sharpen"]
