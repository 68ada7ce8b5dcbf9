"""True fractions for objects under a blur that is wider than a voxel, as in PET."""

from isofront.blur.objects import sharpen
from isofront.blur.sharpened import Sharpened, SharpObject

__all__ = ["SharpObject", "Sharpened", "sharpen"]
