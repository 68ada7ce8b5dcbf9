"""The constants of the default method, by the term of the energy that they belong to."""

# Whole images: the densities p_k.

# The voxels that a density is learned from. A cube's NP window costs far more than a square's.
DENSITY_SAMPLE = 8_000
# How far beyond the range of the bulky tissues a value may lie unclipped, as a share of that range.
RANGE_MARGIN = 1.0
# A voxel is mixed if it lies between its neighbours by more than this many noise SDs.
RAMP_SDS = 0.5
# Voxels this far apart share no noise.
NOISE_LAG = 3
# A class with a smaller share of deep voxels is thin, and is learned from its crests.
LEAST_CORE = 0.05
# Seeds show less variety than their class, so their density is widened by this share of its spread.
SEED_BLUR = 0.75
# The odds that a deep voxel is mixed after all, in a class that is nearly all boundary.
MIXED_ODDS = 0.7
# One of two classes is uneven when its SD beyond the noise is this share of their contrast. Fewer
# pure voxels than the second number cannot show it.
UNEVEN, LEAST_UNEVEN = 0.2, 100
# An uneven class's level is taken within a Gaussian window of this many voxels.
LOCAL_WINDOW = 6

# Whole images: the prior π_k.

# An atlas is never so sure that the image cannot overrule it.
LEAST_PRIOR = 0.01

# Whole images: the weight λ of the area, in voxels. It grows with the overlap of the densities.
LEAST_CURVATURE, CURVATURE_AN_OVERLAP, MOST_CURVATURE = 0.02, 3, 0.6

# Whole images: the descent.

MOST_ROUNDS, MOST_VOXELWISE_ROUNDS = 100, 8
# The classes are at rest when a round changes fewer voxels than this share of their boundary.
REST = 0.04
# How far a front may travel in a round, in voxels.
TRAVEL = 2.5

# The curvature, in voxels, of the fronts round the pure voxels.
FINAL_CURVATURE = 0.1

# Whole images: the fractions.

# Mixing that reaches this many voxels deep is a smooth ramp, which a second denoising does not blunt.
LONG_RAMP = 8
