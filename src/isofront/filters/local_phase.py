"""Boundaries from local phase, which marks steps and thin lines alike, whatever their contrast."""

import math

import numpy as np
from scipy import fft

from isofront.arrays import Array, Spacing

_WAVELENGTHS_IN_VOXELS = (5, 9, 16)
# The log-Gabor filter's σ over its centre frequency: about two octaves.
_BANDWIDTH_RATIO = 0.55
_NOISE_IN_MEDIANS = 3.0
_LEAST_FLOOR = 0.1
# Beside a boundary the coarse scales still answer, and the congruency is below this.
_BOUNDARY_CONGRUENCY = 0.62
_STEEPNESS = 10


def boundary_strength(values: Array, spacing: Spacing) -> Array:
    """Float32 from 0 to 1: how well the local phase agrees across scales, where the signal tops the noise.

    The monogenic signal is odd at every scale on a step, and even at every scale on a ridge. So its sum over
    the scales is long on both, and on any blend of the two, and peaks at their middle.
    """
    # A mirrored margin keeps the FFT from seeing a step between opposite borders.
    margins = [math.ceil(max(_WAVELENGTHS_IN_VOXELS) * min(spacing) / step) for step in spacing]
    sides = list(zip(values.shape, margins, strict=True))
    widths = [(margin, fft.next_fast_len(n + 2 * margin, real=True) - n - margin) for n, margin in sides]
    padded = np.pad(values.astype(np.float32), widths, mode="symmetric")
    image = tuple(slice(margin, margin + n) for n, margin in sides)
    spectrum, frequencies = fft.rfftn(padded), _frequencies(padded.shape, spacing)
    radius = np.maximum(np.sqrt(sum(along**2 for along in frequencies)), np.float32(1e-12))
    even_and_odd = [1, *(1j * along / radius for along in frequencies)]
    filters = [_log_gabor(radius, voxels * min(spacing)) for voxels in _WAVELENGTHS_IN_VOXELS]

    total = np.zeros((len(even_and_odd), *values.shape), np.float32)
    amplitudes = []
    for band in filters:
        parts = np.stack([fft.irfftn(spectrum * band * part, padded.shape)[image] for part in even_and_odd])
        total += parts
        amplitudes.append(np.linalg.norm(parts, axis=0))
    energy = np.linalg.norm(total, axis=0)
    # Most of the finest band is noise, and white noise passes a filter in proportion to its gain.
    gain = math.sqrt(np.square(sum(filters)).sum() / np.square(filters[0]).sum())
    floor = max(
        _NOISE_IN_MEDIANS * gain * float(np.median(amplitudes[0])), _LEAST_FLOOR * float(energy.max())
    )
    congruency = energy / np.hypot(len(filters) * np.max(amplitudes, axis=0), floor + 1e-12)
    odds = (congruency / _BOUNDARY_CONGRUENCY) ** _STEEPNESS
    return np.asarray(odds / (1 + odds), np.float32)


def _log_gabor(radius: Array, wavelength: float) -> Array:
    return np.asarray(np.exp(-0.5 * (np.log(radius * wavelength) / math.log(_BANDWIDTH_RATIO)) ** 2))


def _frequencies(shape: tuple[int, ...], spacing: Spacing) -> tuple[Array, ...]:
    """In cycles per mm along each axis, laid out as a real FFT is."""
    axes = [*map(fft.fftfreq, shape[:-1], spacing), fft.rfftfreq(shape[-1], spacing[-1])]
    return np.ix_(*(axis.astype(np.float32) for axis in axes))
