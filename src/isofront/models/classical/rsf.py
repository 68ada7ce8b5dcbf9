"""Region-scalable fitting (Li et al. 2008), and Bai et al.'s automatic form of it."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import filled
from isofront.errors import InputError
from isofront.levelset.regularised import RegularisedFront
from isofront.mixture.bins import joint_counts, look_up
from isofront.models.base import Model, Run
from isofront.models.classical.evolution import Evolution
from isofront.models.classical.local_fits import Estimates, LocalFits
from isofront.models.classical.workspace import Labelling, Workspace, among
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds
from isofront.settings import setting

STEPS_A_ROUND = 6
_RIGIDITY = 0.1
# The gain is the time step. A front crosses a clear voxel in a step or two, unless the length term, whose
# weight in voxels times the gain is the tension, would then make it chatter.
_MOST_GAIN = 20.0
_MOST_TENSION = 0.5


@dataclass(frozen=True)
class RSF(Model):
    """Region-scalable fitting, in which each class's mean intensity may vary across the image.

    Each mean is fitted within a Gaussian window. The flow is Bai et al.'s equation 3, and it begins at the
    seeds or the start. K classes take K − 1 nested level sets, in order of intensity.

    Parameters
    ----------
    scale : float, optional
        The window's σ in mm, found from the image by default. Lower it for a steeper bias field, and raise it
        for a start that lies far from the boundary.
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.

    References
    ----------
    C. Li, C.-Y. Kao, J. C. Gore and Z. Ding, "Minimization of region-scalable fitting energy for image
    segmentation", IEEE Transactions on Image Processing 17 (2008).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.RSF())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "rsf"

    scale: float | None = setting(
        None,
        "The σ of the local window in mm. Lower it for a steeper bias field, and raise it for a far start.",
        low=1e-6,
    )
    smoothness: float = setting(
        1.0,
        "The weight of the contour's length. Raise it for smoother outlines and fewer specks.",
        advanced=False,
    )

    @on_seeds
    def run(self, problem: Problem) -> Run:
        work = Workspace(problem)
        if work.unsupervised:
            raise InputError("The method rsf needs seeds or a start. Give either, or use ms-rsf.")
        start = work.first_labelling()
        return self._flow(work, start, work.clustered(len(start.numbers), shaded=True))

    def _flow(self, work: Workspace, start: Labelling, clusters: Labelling) -> Run:
        estimates = Estimates.of(work, clusters)
        scale, length_weight = self.scale or estimates.scale, self.smoothness * estimates.length_weight
        gain = _MOST_GAIN / max(1, _MOST_GAIN * length_weight / (_MOST_TENSION * min(work.spacing)))
        tension = gain * length_weight * (1.0 if work.mask is None else work.mask)
        order = np.argsort(LocalFits(work, start, scale).means).tolist()
        darker = [order[:cut] for cut in range(1, len(order))]
        fronts = [
            RegularisedFront(among(start.regions, classes), work.spacing, tension, _RIGIDITY, banded=False)
            for classes in darker
        ]
        evolution = Evolution(work, start)

        def one_round() -> Array:
            fits = LocalFits(work, evolution.labelling, scale)
            errors = [
                gain * weight * fits.error(k) for k, weight in zip(order, estimates.fit_weights, strict=True)
            ]
            regions = filled(work.values.shape, order[-1], np.uint8, like=work.values)
            for cut, front in reversed(list(enumerate(fronts, start=1))):
                speed = reduce(np.minimum, errors[cut:]) - reduce(np.minimum, errors[:cut])
                front.set_speed(
                    work.hold_strokes(speed.clip(-2 * gain, 2 * gain), order[:cut], 2 * _MOST_GAIN)
                )
                front.advance(STEPS_A_ROUND)
                np.copyto(regions, order[cut - 1], where=front.phi < 0)
            return regions

        yield from evolution.settle("Fitting local intensities", one_round)
        nested = [front.distance() for front in fronts]
        return evolution.finish([_between(nested, order.index(k)) for k in start.movers])


@dataclass(frozen=True)
class MSRSF(RSF):
    """Region-scalable fitting that needs no seeds, because it starts from mean-shift clusters.

    The clusters give the classes, their first contours and the flow's weights. Any seeds or start give their
    class numbers to the clusters that they lie on, and seeds keep their class.

    Parameters
    ----------
    scale : float, optional
        The window's σ in mm, found from the image by default. Lower it for a steeper bias field, and raise it
        for a start that lies far from the boundary.
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.

    References
    ----------
    P. R. Bai et al., "A novel region-based level set method initialized with mean shift clustering for
    automated medical image segmentation", Computers in Biology and Medicine (2013).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.MSRSF())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "ms-rsf"

    @on_seeds
    def run(self, problem: Problem) -> Run:
        work = Workspace(problem)
        clusters = work.clustered(len(problem.class_numbers) or None, shaded=True)
        return self._flow(work, clusters if work.unsupervised else _named(clusters, work), clusters)


def _named(clusters: Labelling, work: Workspace) -> Labelling:
    """Pair the clusters with the user's classes so that they overlap the most."""
    from scipy.optimize import linear_sum_assignment

    seeded = work.first_labelling()
    count = len(seeded.numbers)
    overlaps = joint_counts(seeded.regions, clusters.regions, (count + 1, count + 1))[:count, :count]
    shares = overlaps / np.maximum(overlaps.sum(axis=1, keepdims=True), 1)
    classes = linear_sum_assignment(shares.T, maximize=True)[1]
    return replace(seeded, regions=look_up(np.array([*classes, count], np.uint8), clusters.regions))


def _between(nested: list[Array], rank: int) -> Array:
    """The level set of the class that lies inside front `rank` and outside every darker one."""
    return reduce(np.maximum, [*nested[rank : rank + 1], *(-inner for inner in nested[:rank])])
