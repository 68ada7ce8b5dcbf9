"""Finding the bias field of an image whose classes are not known.

A field blurs the histogram, so the right one leaves the least entropy: that is the energy's −log p(I/b), with
the image's own density for p. Anatomy also makes a tissue vary smoothly, but it does not vary the other
tissues in step. So a field counts only as far as the one that the main tissue shows also sharpens the rest.
All of this works on a sample of flat voxels, so its cost does not grow with the image.
"""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import values_at
from isofront.backend.threads import map_on_threads
from isofront.filters.intensity import face_steps, mask_sample, partners_of, shifted
from isofront.mixture.bias_field import Bias, Design, spline_scales
from isofront.mixture.peaks import Peaks

_SAMPLE, _LEAST_SAMPLE, _LEAST_TISSUE = 12_000, 300, 30
_PAIR_LAG = 1 / 16  # Of the longest side.
_PAIR_ROUNDS, _MOST_ROUNDS = 7, 15
_SETTLED = 0.05  # A round's change in the field, over the peaks' width.
_PRIOR = 1e4  # Keeps a fine field from following noise and texture.
_STEEPEST = 2e-4  # The roughness that a field's own slope can give. In a clean image, that is all there is.
_MAIN_WIDTHS = 3.0
_LEAST_FIELD = 0.005  # The SD of a log gain that is worth correcting.
# Falls in entropy, in nats: more than chance gives, worth correcting, and half of a tissue's variance.
_CLEAR, _USEFUL, _STRONG = 0.03, 0.1, 0.35
# What each coefficient gains by following the noise, times the voxels of the sample and of the image.
_CHANCE = (1.5, 8.0)
# The least that a field narrows the peaks, in log width for each nat. Merging two tissues narrows nothing.
_NARROWING = 0.2
_CONTRADICTION = 0.15  # The share of the main tissue's gain that the others may lose.
# Where the zero may lie, in ranges below the darkest value, for an image with an unknown offset.
_ZEROS = (-0.2, -0.05, -0.5, -1.5, -5.0)


def find_bias(values: Array, mask: Array | None, spacing: Spacing, true_zero: float) -> Bias | None:
    """The smooth gain that the tissues of one channel share, or None where there is none.

    Parameters
    ----------
    values : ndarray of float32
        The channel in C order, scaled to 0..1.
    mask : ndarray of bool or None
        The voxels that count.
    spacing : tuple of float
        The voxel's size along each axis.
    true_zero : float
        Where 0 in the image's own units lies on that scale.
    """
    shape, scales = values.shape, spline_scales(values.shape, spacing)
    lags = np.clip(_PAIR_LAG * max(np.multiply(shape, spacing)) / np.array(spacing), 1, np.divide(shape, 2))
    pairs = partners_of(mask_sample(mask, shape, _SAMPLE), lags.astype(int), shape, mask)
    if pairs.shape[1] < _LEAST_SAMPLE:
        return None
    near = shifted(pairs, face_steps(len(shape))[:, None], shape, mask)
    crosses = values_at(values, np.concatenate([pairs[None], near]))
    means = crosses.mean(axis=0)
    signed = true_zero > np.quantile(means, 0.02) + 0.01
    zero = _ZEROS[0] if signed else float(np.clip(true_zero, 4 * _ZEROS[-1], 0))
    roughness = (crosses.var(axis=0) + np.float32(1e-6)) / _above(means, zero) ** 2
    # Mixed voxels lie on slopes, so the flattest voxels count most.
    smooth, rough = np.quantile(roughness[0], (0.1, 0.6)).clip((0, _STEEPEST), None)
    weights = 2 * smooth / (roughness[0] + smooth) - 1.99 * smooth / (rough + smooth)
    at, flat, weights = (each[weights > 0] for each in (pairs[0], means[0], weights))
    sample = _Sample(np.log(_above(flat, zero)), weights)

    # A strong field leaves no peaks to sharpen, and then the fit has to start from pairs of voxels.
    middling = Design.at(scales[-2], at)
    by_pairs = middling.matrix @ _from_pairs(pairs, np.log(_above(means, zero)), roughness, scales[-2])
    plain, paired = map_on_threads(
        lambda start: sample.sharpened(middling, start, _MOST_ROUNDS), (0 * by_pairs, by_pairs)
    )
    # Either may merge two tissues, if they lie apart or fade into each other. That narrows no peak.
    gain = plain.peaks.entropy - paired.peaks.entropy + np.log(plain.peaks.width / paired.peaks.width)
    better = gain > _CLEAR and sample.fall(paired.field, weights > 0)[1]
    first = paired if better else plain

    main, rest = sample.tissues(first)
    voxels = values.size if mask is None else int(np.count_nonzero(mask))
    chance = _CHANCE[0] / len(at) + _CHANCE[1] / voxels

    def tried(bases: tuple[Array, ...]) -> _Trial:
        design = middling if bases is scales[-2] else Design.at(bases, at)
        return sample.tried(design, main, rest, chance, signed=signed)

    trials = map_on_threads(tried, scales[::-1])[::-1]  # The finest takes longest, so it starts first.
    if not any(trial.is_shared and trial.fall > _USEFUL for trial in trials):
        return None
    design = max(trials, key=lambda trial: trial.fall).design
    fit = sample.sharpened(design, first.field, _MOST_ROUNDS, first.peaks.width)
    if np.sqrt(np.cov(fit.field, aweights=weights)) < _LEAST_FIELD:
        return None
    zero, fit = _best_zero(flat, weights, design, fit, zero, _CLEAR if signed else _STRONG / 2)
    # The splines sum to 1, so a shift of every coefficient shifts the field.
    coefficients = fit.coefficients - np.average(fit.field, weights=weights)
    return Bias(coefficients.astype(np.float32), design.bases, zero)


@dataclass(frozen=True, eq=False)
class _Fit:
    """A log field, its values at the sample, and the sample's density without it."""

    coefficients: Array
    field: Array
    peaks: Peaks


@dataclass(frozen=True, eq=False)
class _Trial:
    """A spline, and how the main tissue's own field lowers its entropy and the others', on average.

    It `is_shared` where they confirm it, or where it is strong and they do not contradict it.
    """

    design: Design
    fall: float
    is_shared: bool


@dataclass(frozen=True, eq=False)
class _Sample:
    """The log intensities of flat voxels, and how much each counts."""

    logs: Array
    weights: Array

    def sharpened(self, design: Design, field: Array, rounds: int, width: float | None = None) -> _Fit:
        """The nearest minimum of the entropy, by Fisher scoring from a log field."""
        peaks = Peaks.of(self.logs - field, self.weights, width)
        for _ in range(rounds):
            trust = self.weights * (peaks.information + 1e-6)
            targets = trust * (field - np.average(field, weights=trust)) + self.weights * peaks.slopes
            coefficients = design.fitted(trust, targets, _PRIOR)
            before, field = field, design.matrix @ coefficients
            peaks = Peaks.of(self.logs - field, self.weights, peaks.width)
            if np.std(field - before) < _SETTLED * peaks.width:
                break
        return _Fit(coefficients, field, peaks)

    def tissues(self, fit: _Fit) -> tuple[Array, Array]:
        """Which voxels lie in the highest peak, and which lie well clear of it."""
        corrected = self.logs - fit.field
        counts, edges = np.histogram(corrected, 256, weights=self.weights)
        offsets = np.abs(corrected - edges[counts.argmax() :][:2].mean())
        reach = _MAIN_WIDTHS * fit.peaks.width + edges[1] - edges[0]
        return offsets <= reach, offsets > 2 * reach

    def tried(self, design: Design, main: Array, rest: Array, chance: float, *, signed: bool) -> _Trial:
        """A gain acts on magnitudes, so where the values are `signed`, as a CT's are, more is asked of it."""
        own = self.weights * main
        field = design.matrix @ design.fitted(own, own * (self.logs - np.average(self.logs, weights=own)))
        (inner, narrows), (outer, narrows_rest) = (self.fall(field, part) for part in (main, rest))
        inner -= chance * design.matrix.shape[1]
        # A few small regions say little: the field may shift two of their tissues apart, or together.
        others = float(self.weights[rest].sum())
        trust = others / (others + _LEAST_SAMPLE)
        agree = outer > _STRONG / 2 if signed else trust * outer > -_CONTRADICTION * inner
        strong = _STRONG if signed else _USEFUL + (_STRONG - _USEFUL) * trust
        is_confirmed = outer > _CLEAR and (narrows or narrows_rest) and not signed
        is_shared = is_confirmed or (narrows and inner > strong and agree)
        return _Trial(design, (inner + trust * outer) / (1 + trust), is_shared)

    def fall(self, field: Array, part: Array) -> tuple[float, bool]:
        """The fall in a part's entropy without the field, and whether it comes from narrower peaks."""
        if np.count_nonzero(part) < _LEAST_TISSUE:
            return 0.0, False
        after = Peaks.of((self.logs - field)[part], self.weights[part])
        # Entropies compare only under one kernel.
        after, before = (
            Peaks.of(each[part], self.weights[part], after.width) for each in (self.logs - field, self.logs)
        )
        fall = before.entropy - after.entropy
        return fall, bool(np.log(before.width / after.width) > _NARROWING * fall)


def _above(values: Array, zero: float) -> Array:
    return np.maximum(values - np.float32(zero), np.float32(0.01))


def _from_pairs(pairs: Array, logs: Array, roughness: Array, bases: tuple[Array, ...]) -> Array:
    """Two voxels that lie close together differ by the field alone, or else are an outlier of two tissues."""
    variances = roughness.sum(axis=0)
    flatter = variances <= max(np.quantile(variances, 0.4), _STEEPEST)
    ratios, trust = (logs[1] - logs[0])[flatter], 1 / (variances[flatter] + np.quantile(variances, 0.1))
    first, second = (Design.at(bases, at).matrix for at in pairs[:, flatter])
    design, misfits = Design(bases, second - first), ratios
    for _ in range(_PAIR_ROUNDS):
        weights = trust / (1 + (misfits / (3 * np.median(np.abs(misfits)) + 1e-4)) ** 2) ** 2
        coefficients = design.fitted(weights, weights * ratios)
        misfits = ratios - design.matrix @ coefficients
    return coefficients


def _best_zero(
    values: Array, weights: Array, design: Design, fit: _Fit, zero: float, margin: float
) -> tuple[float, _Fit]:
    """The given zero and fit, unless another zero leaves an entropy that is lower by the margin."""
    usual = np.average(_above(values, zero), weights=weights)
    trials: list[tuple[float, float, _Fit]] = []
    for other in (zero, *_ZEROS):
        logs = np.log(_above(values, other))
        scale = usual / np.average(_above(values, other), weights=weights)
        start = np.log(np.maximum(1 + np.expm1(fit.field) * scale, 0.1))
        refitted = _Sample(logs, weights).sharpened(design, start, 1, fit.peaks.width * scale)
        # With the log's Jacobian, the entropy is that of the values, so that zeros compare.
        entropy = refitted.peaks.entropy + np.average(logs, weights=weights)
        trials.append((entropy - margin * (not trials), other, refitted))
    return min(trials, key=lambda trial: trial[0])[1:]
