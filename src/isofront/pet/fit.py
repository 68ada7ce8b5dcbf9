"""Fitting a sloping background plus a contrast times a blurred shape, by Gauss-Newton."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, box_shape
from isofront.pet.blurring import PointSpread
from isofront.pet.misfit import Misfit
from isofront.pet.noise import Noise
from isofront.pet.patch import LesionPatch
from isofront.pet.surface import Raster, Surface, ball_radius, harmonic_degrees

_MOST_STEPS = 20
_LONGEST_STEP = 0.25
_MOST_SHAPE = (0.6, 1.6)  # Of the blur's halo and flatness.
_FEW_SAMPLES = 6
# Over the contrast that the patch shows. Blur can only have lowered that.
_CONTRAST_MEAN, _CONTRAST_SD = 2.0, 2.0
_CORE_SD = 0.1  # Of a core's level about the background, over the contrast.
_CONTRAST, _CORE, _BACKGROUND = 0, 1, 2


@dataclass(frozen=True, eq=False)
class BlurPrior:
    """A Gaussian prior on the blur: the log of its sigma in mm along each axis, its halo and its flatness."""

    mean: Array
    covariance: Array

    @property
    def sigmas(self) -> Array:
        return np.asarray(np.exp(self.mean[:-2]))


class BlurFit:
    """One object's model. Each call of `refine` goes on from the last."""

    def __init__(self, patch: LesionPatch, spacing: Array, blur: BlurPrior) -> None:
        self.patch, ndim = patch, patch.values.ndim
        self._voxel = spacing * patch.bins
        solid = ndimage.binary_fill_holes(patch.outline)
        sigmas = blur.sigmas / self._voxel
        self._frames = [Surface.like(solid, _degree_for(solid, sigmas))]
        holes, count = ndimage.label(solid & ~patch.outline)
        if count and (sizes := np.bincount(holes.ravel())[1:]).max() >= 2**ndim:
            self._frames.append(Surface.like(holes == sizes.argmax() + 1, 2))
        self._rasters = [Raster(frame, solid.shape) for frame in self._frames]
        ramps = [
            (at - c) / n
            for at, c, n in zip(np.indices(solid.shape), self._frames[0].centre, solid.shape, strict=True)
        ]
        self._planes = np.array([np.ones(solid.shape), *ramps], np.float32)
        # The parameters: contrast, core level, background plane, blur, then each surface's weights.
        self._blur = slice(_BACKGROUND + ndim + 1, _BACKGROUND + 2 * ndim + 3)
        ends = np.cumsum([self._blur.stop, *(len(frame.weights) for frame in self._frames)])
        self._shapes = list(map(slice, ends, ends[1:]))
        self._degrees = np.full(ends[-1], -1)
        for frame, part in zip(self._frames, self._shapes, strict=True):
            self._degrees[part] = harmonic_degrees(ndim, frame.degree)
        self._sds = np.where(self._degrees > 2, 0.03, np.where(self._degrees > 0, 0.15, 3.0))
        self._sds[_CORE] = _CORE_SD
        self._parameters = np.zeros(ends[-1])
        self._parameters[_CONTRAST], self._parameters[self._blur] = 1, blur.mean
        self._covariance = np.diag(self._sds**2)
        self._prediction = self._predict()

    @property
    def blur(self) -> BlurPrior:
        return BlurPrior(self._parameters[self._blur].copy(), self._covariance[self._blur, self._blur])

    @property
    def sigmas(self) -> Array:
        """In the patch's voxels."""
        return np.asarray(self.blur.sigmas / self._voxel)

    @property
    def contrast(self) -> float:
        """In the scan's units."""
        return float(self._parameters[_CONTRAST]) * self.patch.contrast

    @property
    def background(self) -> float:
        return self.patch.background + float(self._parameters[_BACKGROUND]) * self.patch.contrast

    @property
    def core_level(self) -> float:
        """Above the background, over the contrast. It is 0 where there is no core."""
        return float(self._parameters[_CORE])

    @property
    def uncertainty(self) -> float:
        """The contrast's SD as a share of it, which is also the volume's."""
        return float(np.sqrt(self._covariance[_CONTRAST, _CONTRAST]) / abs(self._parameters[_CONTRAST]))

    def misfit(self) -> Misfit:
        _, profile, residual = self._prediction
        scaled = residual / self._parameters[_CONTRAST]
        return Misfit.of(scaled, profile, self.patch.usable, self.patch.own, self.sigmas)

    def fractions(self) -> Array:
        """The unblurred shape on the scan's own grid, in the patch's box."""
        rasters = self._rasters
        if self.patch.bins.max() > 1:
            rasters = [
                Raster(frame.unbinned(self.patch.bins), box_shape(self.patch.box)) for frame in self._frames
            ]
        solid, *core = self._drawn(rasters)
        return np.asarray(np.maximum(solid - sum(core), 0))

    def settle(self, blur: BlurPrior) -> bool:
        """Fit from the first guess. False where a blurred, even shape does not explain the patch."""
        for count in range(_MOST_STEPS):
            settled = self._step(blur)
            if np.abs(self._parameters[self._degrees >= 0]).max() > 1:
                return False
            if (np.abs(self.blur.mean[-2:]) > _MOST_SHAPE).any():
                return False
            # The allowance for the first guess shrinks, so that a hopeless fit ends early.
            # That of a small object is far off, since the blur hides its contrast.
            misfit, leeway = self.misfit(), 1 if settled else 1 + 4 * 0.6**count
            if (settled or misfit.samples > _FEW_SAMPLES) and not misfit.is_noise(leeway):
                return False
            if settled:
                break
        return True

    def refine(self, blur: BlurPrior, contrast: float | None = None) -> None:
        """Go on under another prior on the blur, holding `contrast` if given."""
        for _ in range(_MOST_STEPS):
            if self._step(blur, contrast):
                break

    def _step(self, blur: BlurPrior, contrast: float | None = None) -> bool:
        """True once a step is small beside the uncertainty."""
        means = np.zeros_like(self._parameters)
        means[_CONTRAST] = _CONTRAST_MEAN if contrast is None else contrast / self.patch.contrast
        means[self._blur] = blur.mean
        self._sds[_CONTRAST] = _CONTRAST_SD if contrast is None else 1e-3
        precision = np.diag(self._sds**-2.0)
        precision[self._blur, self._blur] = np.linalg.inv(blur.covariance)
        drawn, profile, residual = self._prediction
        noise = Noise.about(residual, profile, self.patch.usable)
        jacobian = (noise.weights * self._jacobian(drawn, profile)).reshape(len(means), -1)
        information = jacobian @ jacobian.T
        # Neighbours share their noise, so the data say less about the contrast than their count suggests.
        influence = np.linalg.inv(information + precision)[_CONTRAST]
        influence = (influence / np.abs(influence).max()).astype(np.float32) @ jacobian
        excess = noise.excess(influence.reshape(residual.shape))
        self._covariance = np.linalg.inv(information / excess + precision)
        pull = jacobian @ noise.residual.ravel() / excess + precision @ (means - self._parameters)
        step = self._covariance @ pull
        longest = max(np.abs(step[1:]).max(), abs(step[_CONTRAST] / self._parameters[_CONTRAST]))
        self._parameters += step * _LONGEST_STEP / max(longest, _LONGEST_STEP)
        self._prediction = self._predict()
        self._learn_roughness()
        return bool(longest < 0.002 or (longest < 0.03 and step @ pull < 0.5))

    def _drawn(self, rasters: list[Raster]) -> list[Array]:
        return [
            raster.fractions(self._parameters[at]) for raster, at in zip(rasters, self._shapes, strict=True)
        ]

    def _gains(self) -> list[float]:
        """What each surface adds inside it."""
        contrast, core = self._parameters[[_CONTRAST, _CORE]].tolist()
        return [contrast, contrast * (core - 1)][: len(self._shapes)]

    def _predict(self) -> tuple[list[Array], Array, Array]:
        """Each surface's fractions, the blurred object at a contrast of 1, and the residual."""
        drawn = self._drawn(self._rasters)
        sharp = sum(gain * each for gain, each in zip(self._gains(), drawn, strict=True))
        self._spread = PointSpread(drawn[0].shape, self.sigmas, *self.blur.mean[-2:].tolist())
        uptake = self._spread.blurred(np.asarray(sharp))
        plane = np.tensordot(
            self._parameters[_BACKGROUND : self._blur.start].astype(np.float32), self._planes, 1
        )
        return drawn, uptake / self._gains()[0], self.patch.values - uptake - plane

    def _jacobian(self, drawn: list[Array], profile: Array) -> Array:
        gains, spread = self._gains(), self._spread
        jacobian = np.zeros((len(self._parameters), *profile.shape), np.float32)
        jacobian[_CONTRAST], jacobian[_BACKGROUND : self._blur.start] = profile, self._planes
        if len(drawn) > 1:
            jacobian[_CORE] = gains[0] * spread.blurred(drawn[1])
        sharp = sum(gain * each for gain, each in zip(gains, drawn, strict=True))
        jacobian[self._blur] = spread.jacobian(np.asarray(sharp))
        for gain, raster, at in zip(gains, self._rasters, self._shapes, strict=True):
            jacobian[at] = gain * spread.blurred(raster.jacobian(self._parameters[at]))
        return jacobian

    def _learn_roughness(self) -> None:
        """Let the data say how lumpy the surface is; noise taken for lumps would shrink a small object."""
        fine = self._degrees > 2
        if fine.any():
            sd = self._sds[fine][0]
            determined = np.sum(1 - np.diag(self._covariance)[fine] / sd**2)
            self._sds[fine] = np.clip(
                np.sqrt(np.sum(self._parameters[fine] ** 2) / max(determined, 1e-6)), 0.003, 0.1
            )


def _degree_for(solid: Array, sigmas: Array) -> int:
    """Lobes finer than the blur leave no trace."""
    radius = ball_radius(solid.sum() / np.maximum(sigmas, 0.7).prod(), solid.ndim)
    return 2 if radius < 3 else 4 if radius < 5 else 5
