"""The three mixture methods: one loop, under different settings."""

from dataclasses import dataclass
from typing import ClassVar

from isofront.models.base import Model, Run
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds
from isofront.segmentation import Segmentation
from isofront.settings import setting

_POOLING = "Pool each voxel with its like neighbours before classifying it."
_STROKE_PRIOR = "Favour the class whose strokes are nearest through the image, and stay attached to them."
_BIAS_FIELD = "Look for a bias field, and correct it where all tissues share it."
_COMPETITION = "Let fronts contest mixed voxels while they move, and apply the inhibition only at the end."
_BLUR = "The scanner's FWHM in mm, as in PET. By default it is estimated; 0 allows for none."
_EDGES = "The boundary feature. auto takes the gradient where there are strokes or a start, and else none."
_EDGE_CHOICES = ("auto", "gradient", "phase", "none")


@dataclass(frozen=True)
class NPMMICLS(Model):
    """The mixture alone (section 4): each voxel takes its most probable tissue, with no level set."""

    name: ClassVar[str] = "npmm-icls"

    downsampling: int = setting(
        6, "M: a voxel is M sub-voxels a side. 1 has no mixed classes.", low=1, high=64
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
        model = NPMM(**vars(self), stroke_prior=False, blur=0.0, edges="none")
        with serial_blas():
            return (yield from segment_tissues(problem, model, with_fronts=False))


@dataclass(frozen=True)
class NPMM(NPMMICLS):
    """The default method: one level set a tissue, driven by equation 30 with a prior that varies in space."""

    name: ClassVar[str] = "npmm"

    smoothness: float = setting(
        1.0, "Multiplies the weight of the fronts' curvature.", high=20, advanced=False
    )
    blur: float | None = setting(None, _BLUR, high=100, advanced=False)
    edges: str = setting("auto", _EDGES, choices=_EDGE_CHOICES)
    purity: float = setting(0.9, "The least fraction at which a front claims a voxel.", low=0.5, high=0.99)
    stroke_prior: bool = setting(True, _STROKE_PRIOR)
    competition: bool = setting(True, _COMPETITION)

    def run(self, problem: Problem) -> Run:
        from isofront.backend.threads import serial_blas
        from isofront.models.npmm.dispatch import run

        with serial_blas():
            return (yield from run(self, problem))

    def correct(self, problem: Problem, previous: Segmentation, earlier: Problem) -> Run:
        from isofront.backend.threads import serial_blas
        from isofront.models.npmm.dispatch import correct

        with serial_blas():
            return (yield from correct(self, problem, previous, earlier))


@dataclass(frozen=True)
class NPMM2010(NPMM):
    """The method as published: `NPMM` with each of our additions switched off."""

    name: ClassVar[str] = "npmm-2010"

    pooling: bool = setting(False, _POOLING)
    bias_field: bool = setting(False, _BIAS_FIELD)
    blur: float | None = setting(0.0, _BLUR, high=100, advanced=False)
    edges: str = setting("gradient", _EDGES, choices=_EDGE_CHOICES)
    stroke_prior: bool = setting(False, _STROKE_PRIOR)
    competition: bool = setting(False, _COMPETITION)
