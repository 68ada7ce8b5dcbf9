"""Snakes (Kass, Witkin and Terzopoulos 1988)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from isofront.arrays import Array, Roi, Spacing, bounding_box, box_around, box_shape
from isofront.backend.compile import kernel
from isofront.errors import InputError
from isofront.filters.edges import gradient
from isofront.levelset.front import Front
from isofront.models.base import Run
from isofront.models.classical.edge_flow import Contour, EdgeFlow
from isofront.models.classical.workspace import Workspace
from isofront.problem import Problem

# In pixels of the finest spacing, which is also the distance between a curve's points.
_TIME_STEP = 0.25
_STRETCHING = 0.3
_BENDING = 1.0
_ATTRACTION = 3.0
_STEPS_BETWEEN_RESAMPLING = 10
_FEWEST_POINTS = 6
_SUBPIXELS = 4
_MOST_SLACK = 1.2  # How many times as many points as their outlines the curves may have.


@dataclass(frozen=True)
class Snake(EdgeFlow):
    """Snakes, which are closed curves that resist stretching and bending.

    This is Joshi and Brady's equation 15, with Cohen's balloon force.
    It works in 2D only. Each outline of the start is one curve. Curves that meet merge, but none splits.

    Parameters
    ----------
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.
    balloon : float, optional
        The outward pressure. By default it is 1 from seeds, −1 from a start, and 0 from a class count. Bring
        it nearer to 0 if the contour crosses a weak edge.
    edges : {"gradient", "phase"}
        What shows a boundary. Local phase finds thin lines as well as steps.

    References
    ----------
    M. Kass, A. Witkin and D. Terzopoulos, "Snakes: active contour models", International Journal of Computer
    Vision 1 (1988).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, start=phantom.labels == 1, method=isofront.Snake())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "snake"

    def run(self, problem: Problem) -> Run:
        if len(problem.shape) != 2:
            raise InputError("The method snake works on 2D images only. Use geodesic-contour in 3D.")
        return super().run(replace(problem, device="cpu"))  # A few points would not fill a GPU.

    def contour(self, region: Array, work: Workspace, stopping: Array, pressure: Array) -> Contour:
        return _Curves(region, work.spacing, stopping, pressure, self.smoothness)


class _Curves:
    """Each curve is an array of complex numbers, row + i·column in mm, with its inside on the left."""

    def __init__(
        self, region: Array, spacing: Spacing, stopping: Array, pressure: Array, stiffness: float
    ) -> None:
        self._shape, self._spacing, self._stiffness = region.shape, spacing, stiffness
        self._unit = min(spacing)
        down, across = (
            along * step for along, step in zip(gradient(stopping, spacing), spacing, strict=True)
        )
        # A last row and column of copies spares the interpolation a test for the border.
        forces = np.stack([-_ATTRACTION * down, -_ATTRACTION * across, pressure], axis=-1)
        self._forces = np.pad(forces, [(0, 1), (0, 1), (0, 0)], "edge")
        self._curves, self._resamplings = self._outlines(region), 0

    @property
    def phi(self) -> Array:
        return 0.5 - self._covered(1)

    def distance(self) -> Array:
        return Front((0.5 - self._covered(_SUBPIXELS)) * self._unit, self._spacing).phi

    def advance(self, steps: int) -> None:
        for _ in range(steps // _STEPS_BETWEEN_RESAMPLING):
            self._resamplings += 1
            if self._resamplings.bit_count() == 1:  # Ever more rarely.
                self._untangle()
            even = (self._resampled(curve, self._unit) for curve in self._curves)
            self._curves = [self._moved(curve) for curve in even if len(curve) >= _FEWEST_POINTS]

    def _untangle(self) -> None:
        """Start again from the outlines, if curves have met or have grown loops that bound nothing."""
        outlines = self._outlines(self._covered(1) > 0)
        is_tangled = sum(map(len, self._curves)) > _MOST_SLACK * sum(map(len, outlines))
        if len(outlines) < len(self._curves) + is_tangled:
            self._curves = outlines

    def _outlines(self, region: Array) -> list[Array]:
        from skimage.measure import find_contours

        if not region.any():
            return []
        box = bounding_box(region)
        corner, scale = [side.start - 1 for side in box], np.multiply(self._spacing, (1, 1j))
        outlines = find_contours(np.pad(region[box], 1), 0.5, positive_orientation="high")
        return [(outline[:-1] + corner) @ scale for outline in outlines]

    def _moved(self, curve: Array) -> Array:
        """Kass's semi-implicit steps. A closed curve's matrix is circulant, so the FFT inverts it."""
        second = 2 - 2 * np.cos(2 * np.pi * fft.fftfreq(len(curve)))
        damping = 1 / (1 + _TIME_STEP * self._stiffness * (_STRETCHING * second + _BENDING * second**2))
        for _ in range(_STEPS_BETWEEN_RESAMPLING):
            tangent = np.roll(curve, -1) - np.roll(curve, 1)
            outward = -1j * tangent / (np.abs(tangent) + 1e-9)
            push = np.empty(len(curve))
            _outward_forces(self._forces, self._pixels(curve), outward, push)
            curve = fft.ifft(fft.fft(curve + _TIME_STEP * self._unit * push * outward) * damping)
        rows, columns = np.clip(self._pixels(curve), -1, np.reshape(self._shape, (2, 1)))
        return np.asarray(rows * self._spacing[0] + 1j * columns * self._spacing[1])

    def _pixels(self, curve: Array) -> Array:
        return np.array([curve.real / self._spacing[0], curve.imag / self._spacing[1]])

    def _resampled(self, curve: Array, gap: float) -> Array:
        """Evenly spaced points, but no more than a curve that tangles could be worth."""
        closed = np.append(curve, curve[0])
        along = np.cumsum(np.abs(np.diff(closed, prepend=closed[0])))
        count = fft.next_fast_len(min(round(along[-1] / gap), 20 * sum(self._shape)))
        return np.asarray(np.interp(np.linspace(0, along[-1], count, endpoint=False), along, closed))

    def _covered(self, fineness: int) -> Array:
        """The share of each pixel that the curves wind positively round. A loop that inverts adds nothing."""
        covered = np.zeros(self._shape, np.float32)
        if self._curves:
            box = box_around(
                self._pixels(np.concatenate(self._curves)).T.clip(0, np.subtract(self._shape, 1))
            )
            fine = self._filled(box, fineness).reshape(len(covered[box]), fineness, -1, fineness)
            covered[box] = fine.sum(axis=1, dtype=np.uint8).sum(axis=2, dtype=np.uint8) / fineness**2
        return covered

    def _filled(self, box: Roi, fineness: int) -> Array:
        height, width = (size * fineness for size in box_shape(box))
        crossings, corner = np.zeros((height, width + 1), np.int16), [[side.start] for side in box]
        for curve in self._curves:
            rows, columns = (self._pixels(np.append(curve, curve[0])) - corner + 0.5) * fineness - 0.5
            lines = np.ceil(rows).astype(int).clip(0, height)
            spans = np.diff(lines)
            side = np.repeat(np.arange(len(spans)), np.abs(spans))
            line = (
                np.minimum(lines[side], lines[side + 1]) + np.arange(len(side)) - np.searchsorted(side, side)
            )
            at = columns[side] + (line - rows[side]) * np.diff(columns)[side] / np.diff(rows)[side]
            np.add.at(crossings, (line, np.ceil(at).astype(int).clip(0, width)), np.sign(spans[side]))
        return np.asarray(np.cumsum(crossings, axis=1, out=crossings)[:, :-1] > 0)


@kernel
def _outward_forces(forces: Array, pixels: Array, outward: Array, push: Array) -> None:
    """The pull along each normal plus the pressure, from (rows, columns, 3) forces taken as bilinear."""
    for point in range(push.size):
        y = min(max(pixels[0, point], 0), forces.shape[0] - 2)
        x = min(max(pixels[1, point], 0), forces.shape[1] - 2)
        row, column, total = int(y), int(x), 0.0
        for r in (row, row + 1):
            for c in (column, column + 1):
                pull = forces[r, c, 0] * outward[point].real + forces[r, c, 1] * outward[point].imag
                total += (1 - abs(y - r)) * (1 - abs(x - c)) * (pull + forces[r, c, 2])
        push[point] = total
