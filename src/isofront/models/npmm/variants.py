"""The three mixture methods and their settings."""

from dataclasses import dataclass
from typing import ClassVar

from isofront.models.base import Model, Run
from isofront.models.npmm.parameters import Parameters
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds
from isofront.segmentation import Segmentation
from isofront.settings import setting

_POOLING = "Denoise the image by non-local means before its voxels are classified."
_STROKE_PRIOR = (
    "Find the objects that the prompts mean. Without it, seeds only teach each class's intensities."
)
_BIAS_FIELD = (
    "Where the whole image is divided, look for a bias field that all tissues share, and correct it."
)
_COMPETITION = "Let fronts contest mixed voxels while they move. Without it, they follow the published loop."
_BLUR = "The scanner's FWHM in mm, as in PET. By default it is estimated, and 0 allows for none."
_EDGES = "What draws a front to boundaries. auto uses the gradient only where seeds divide a whole image."
_EDGE_CHOICES = ("auto", "gradient", "phase", "none")


@dataclass(frozen=True)
class NPMMICLS(Model):
    """The mixture alone (Joshi and Brady's section 4): each voxel takes its most probable tissue.

    There is no level set and no spatial prior, so noise can leave specks.

    Parameters
    ----------
    downsampling : int, default 6
        The paper's M: a voxel is modelled as M sub-voxels a side. Raise it for finer steps between mixed
        classes. With 1 there are none.
    density : {"np-windows", "histogram", "gaussian"}, default "np-windows"
        How a class's intensity density is estimated. NP windows needs the fewest voxels.
    pooling : bool, default True
        Denoise the image by non-local means before its voxels are classified.
    bias_field : bool, default True
        Where the whole image is divided, look for a smooth gain that all tissues share, and correct it.

    References
    ----------
    N. Joshi and M. Brady, "Non-parametric mixture model based evolution of level sets and application to
    medical images", International Journal of Computer Vision 88 (2010).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.NPMMICLS())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name: ClassVar[str] = "npmm-icls"

    downsampling: int = setting(
        6,
        "Sub-voxels along a voxel's side, which set how finely tissues mix. With 1, none do.",
        low=1,
        high=64,
    )
    density: str = setting(
        "np-windows", "How a class's density is estimated.", choices=("np-windows", "histogram", "gaussian")
    )
    pooling: bool = setting(True, _POOLING)
    bias_field: bool = setting(True, _BIAS_FIELD)

    @on_seeds
    def run(self, problem: Problem) -> Run:
        from isofront.backend.threads import serial_blas
        from isofront.models.npmm.dispatch import check_class_count
        from isofront.models.npmm.tissues import segment_tissues

        check_class_count(problem)
        model = Parameters(**vars(self))
        with serial_blas():
            return (yield from segment_tissues(problem, model, with_fronts=False))


@dataclass(frozen=True)
class NPMM(NPMMICLS):
    """The default method: level sets driven by a partial-volume mixture and a spatial prior.

    The fronts descend E = Σ_k ∫ u_k [−w·log p_k(I/b) − log π_k] dx + λ·Area. With prompts, π comes from a
    small network that was trained on generated images. Otherwise it is an atlas or the mixture's weights.

    Parameters
    ----------
    downsampling : int, default 6
        The paper's M: a voxel is modelled as M sub-voxels a side. Raise it for finer steps between mixed
        classes. With 1 there are none.
    density : {"np-windows", "histogram", "gaussian"}, default "np-windows"
        How a class's intensity density is estimated. NP windows needs the fewest voxels.
    pooling : bool, default True
        Denoise the image by non-local means before its voxels are classified.
    bias_field : bool, default True
        Where the whole image is divided, look for a smooth gain that all tissues share, and correct it.
    smoothness : float, default 1
        Multiplies the weight of the fronts' area. Raise it for smoother outlines, which lose thin parts.
    blur : float, optional
        The scanner's full width at half maximum in mm, as in PET. None estimates it, and 0 allows for none.
        Raise it, and small objects are found to be smaller and brighter.
    edges : {"auto", "gradient", "phase", "none"}, default "auto"
        What draws a front to boundaries. "phase" also finds thin ridges, such as fasciae. "auto" uses the
        gradient only where seeds divide a whole image.
    purity : float, default 0.9
        The least fraction at which a front claims a voxel. Raise it, and more voxels count as `partial`.
    stroke_prior : bool, default True
        Find the objects that the prompts mean, with the learned spatial prior. Without it, seeds only teach
        each class's intensities, and a class may lie anywhere.
    competition : bool, default True
        Let fronts contest mixed voxels while they move. Without it, they follow the published loop.

    References
    ----------
    N. Joshi and M. Brady, "Non-parametric mixture model based evolution of level sets and application to
    medical images", International Journal of Computer Vision 88 (2010).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> click = isofront.Point(1, (24, 24))
    >>> result = isofront.segment(phantom.image, click, method=isofront.NPMM(smoothness=2))
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name: ClassVar[str] = "npmm"

    smoothness: float = setting(
        1.0, "Raise it for smoother outlines, which lose thin parts.", high=20, advanced=False
    )
    blur: float | None = setting(None, _BLUR, high=100, advanced=False)
    edges: str = setting("auto", _EDGES, choices=_EDGE_CHOICES)
    purity: float = setting(
        0.9,
        "The least fraction at which a voxel counts as pure, and not as partial volume.",
        low=0.5,
        high=0.99,
    )
    stroke_prior: bool = setting(True, _STROKE_PRIOR)
    competition: bool = setting(True, _COMPETITION)

    def run(self, problem: Problem) -> Run:
        from isofront.backend.threads import serial_blas
        from isofront.models.npmm.dispatch import run

        with serial_blas():
            return (yield from run(Parameters(**vars(self)), problem))

    def correct(self, problem: Problem, previous: Segmentation, earlier: Problem) -> Run:
        from isofront.backend.threads import serial_blas
        from isofront.models.npmm.dispatch import correct

        with serial_blas():
            return (yield from correct(Parameters(**vars(self)), problem, previous, earlier))


@dataclass(frozen=True)
class NPMM2010(NPMM):
    """Joshi and Brady's method as published: `NPMM` with each of its additions switched off.

    Intensity alone drives the fronts, so they leak into any tissue that looks like the object.

    Parameters
    ----------
    downsampling : int, default 6
        The paper's M: a voxel is modelled as M sub-voxels a side. Raise it for finer steps between mixed
        classes. With 1 there are none.
    density : {"np-windows", "histogram", "gaussian"}, default "np-windows"
        How a class's intensity density is estimated. NP windows needs the fewest voxels.
    pooling : bool, default False
        Denoise the image by non-local means before its voxels are classified.
    bias_field : bool, default False
        Where the whole image is divided, look for a smooth gain that all tissues share, and correct it.
    smoothness : float, default 1
        Multiplies the weight of the fronts' area. Raise it for smoother outlines, which lose thin parts.
    blur : float or None, default 0
        The scanner's full width at half maximum in mm, as in PET. None estimates it, and 0 allows for none.
        Raise it, and small objects are found to be smaller and brighter.
    edges : {"auto", "gradient", "phase", "none"}, default "gradient"
        What draws a front to boundaries. "phase" also finds thin ridges, such as fasciae. "auto" uses the
        gradient only where seeds divide a whole image.
    purity : float, default 0.9
        The least fraction at which a front claims a voxel. Raise it, and more voxels count as `partial`.
    stroke_prior : bool, default False
        Find the objects that the prompts mean, with the learned spatial prior. Without it, seeds only teach
        each class's intensities, and a class may lie anywhere.
    competition : bool, default False
        Let fronts contest mixed voxels while they move. Without it, they follow the published loop.

    References
    ----------
    N. Joshi and M. Brady, "Non-parametric mixture model based evolution of level sets and application to
    medical images", International Journal of Computer Vision 88 (2010).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.NPMM2010())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name: ClassVar[str] = "npmm-2010"

    pooling: bool = setting(False, _POOLING)
    bias_field: bool = setting(False, _BIAS_FIELD)
    blur: float | None = setting(0.0, _BLUR, high=100, advanced=False)
    edges: str = setting("gradient", _EDGES, choices=_EDGE_CHOICES)
    stroke_prior: bool = setting(False, _STROKE_PRIOR)
    competition: bool = setting(False, _COMPETITION)
