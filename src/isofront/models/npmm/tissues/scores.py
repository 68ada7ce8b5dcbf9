"""Each class's log posterior at each voxel."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from isofront.arrays import Array
from isofront.mixture.bins import look_up


@dataclass(frozen=True, eq=False)
class Scores:
    """`logs` is (K, *shape) float32; or, where intensity alone decides, a (K, bins) table and `index`."""

    logs: Array
    index: Array | None = None

    def within(self, planes: slice) -> "Scores":
        return Scores(self.logs[:, planes]) if self.index is None else Scores(self.logs, self.index[planes])

    def best(self) -> Array:
        """The uint8 index of the most probable class."""
        best, top = np.zeros(self.logs.shape[1:], np.uint8, like=self.logs), self.logs[0].copy()
        for k in range(1, len(self.logs)):
            np.copyto(best, k, where=self.logs[k] > top)
            np.maximum(top, self.logs[k], out=top)
        return self._spread(best)

    def margin(self, k: int) -> Array:
        """The log odds of a class against its strongest rival, clipped to ±1."""
        margin = self.logs[k] - reduce(np.maximum, (logs for j, logs in enumerate(self.logs) if j != k))
        return self._spread(np.clip(margin, -1, 1, out=margin))

    def uncertainty(self) -> Array:
        """1 less the lead of the most probable class over the next, as shares of the two."""
        first, second = self.logs[0].copy(), np.full_like(self.logs[0], -np.inf)
        for logs in self.logs[1:]:
            np.maximum(second, np.minimum(first, logs), out=second)
            np.maximum(first, logs, out=first)
        return self._spread(1 - np.tanh((first - second) / 2))

    def _spread(self, values: Array) -> Array:
        return values if self.index is None else look_up(values, self.index)
