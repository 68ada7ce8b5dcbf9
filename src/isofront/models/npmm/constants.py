"""The constants of the default method, by the term of the energy that they belong to."""

# Prompted objects: what the prompts mean.

# Strokes belong to one object when the gap between them is less than this share of the longer one.
LINKING_GAP = 0.75
# A class is the background when its tissue covers this share of the image's border.
BORDER_SHARE = 0.6
# The seeds mean every tissue when less than this share of the image is unlike all of them.
UNSEEDED_SHARE = 0.04
# A stroke may be a touch-up when the image round it is this many times as uneven as round the object's own.
UNEVENER = 1.2
# The network's outline replaces a starting mask when the image changes this many times as much across it.
ROUGH_START = 1.4

# Prompted objects: the prior π. Lengths are shares of the side of the network's window.

# Log odds from which a voxel is as good as settled, and a front moves at full speed.
CLEAR_LOG_ODDS = 4.0
# An object that is thinner than this may go on where the network does not see it.
THIN = 0.15
# A correction does not spread through a layer that is thinner than about this.
LAYER = 0.025
# A stroke within this distance of an outline lies along it.
CLOSE = 0.08
# A stroke's reach is so many times its distance from the outline, plus so much of its length.
REACH_A_DEPTH, REACH_A_LENGTH = 1.3, 0.3
# The log odds against a change are minus this at the stroke, 0 at its reach, and at most twice this beyond.
INERTIA = 2.5

# Prompted objects: the densities p, their weight w, and the weight λ of the area in voxels.

# The surroundings are learned from within about twice this distance.
SHELL = 0.06
# The most voxels on each side of a boundary that are taken to be mixed.
DEEPEST_MIXING = 3
# A click shows no object where the densities overlap by more than this.
INVISIBLE = 0.96
# Where intensity fails, texture is used if one side is this many times as rough as the other.
ROUGHER = 2.0
# The weight w at its most, and the most that one voxel's intensity can say.
MIXTURE_WEIGHT, MOST_LOG_RATIO = 3.0, 5.0
# Local levels are half trusted where their squared contrast is this many times their variance.
SCATTER = 6.0
# The share of its weight that the mixture yields to local levels that are fully trusted.
LOCAL_PRECEDENCE = 0.75
LEAST_AREA_WEIGHT, AREA_WEIGHT_A_NOISE = 0.1, 4.0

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
# A large image's fronts move in slabs of about so many voxels, which overlap by so many planes.
SLAB_VOXELS, SLAB_REACH = 1 << 23, 8

# The curvature, in voxels, of the fronts round the pure voxels.
FINAL_CURVATURE = 0.1

# Whole images: the fractions.

# A class of up to so many voxels has too few pure ones to show its level.
SMALL_CLASS = 1000
# Mixing that reaches this many voxels deep is a smooth ramp, which a second denoising does not blunt.
LONG_RAMP = 8
