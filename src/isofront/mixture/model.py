"""The mixture of pure and mixed classes, with its weights by ICLS (Joshi and Brady's equation 13)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from isofront.arrays import Array
from isofront.mixture.mixed import mean_bin, mixed_densities

# The weight of the row that makes the weights sum to 1.
_CONSTRAINT = 1e3
_MOST_EXCHANGES, _MOST_EXCHANGED = 20, 40
_UNMIXING_ROUNDS, _MOST_TRIMMED = 4, 0.1
_CONTACT_WEIGHT = 0.5
_TAIL_SHARE = 1e-4
_PLAINLY_MIXED, _DISTINCT = 0.8, 0.35
# A mixture that overlaps a third tissue by this much has this share of its weight in labelling.
_ALIKE, _BRIDGED_WEIGHT = 0.7, 0.01
# With one, two and three channels. Pairs grow as the square of the tissues, so only the largest contacts mix.
_MOST_PAIRS = (256, 64, 64)


@dataclass(frozen=True, eq=False)
class Mixture:
    """T classes over B bins, for K tissues. The first K classes are pure.

    Attributes:
        densities: (T, B), each row summing to 1.
        compositions: (T, K) tissue fractions.
        weights: (T,), summing to 1.
        observed: (B,) the image's own distribution.
        tails: (K, B) a wide density about each tissue's mean, for values that no class has shown.
    """

    densities: Array
    compositions: Array
    weights: Array
    observed: Array
    tails: Array

    @property
    def tissues(self) -> int:
        return int(self.compositions.shape[1])

    @property
    def majority(self) -> Array:
        """(T, K): 1 for the tissue that fills most of a class, or ½ each in an even mix."""
        largest = self.compositions >= self.compositions.max(axis=1, keepdims=True) - 1e-9
        return np.asarray(largest / largest.sum(axis=1, keepdims=True))

    def log_posteriors(self, *, with_mixed: bool) -> Array:
        """(K, B) log P(y, tissue), where a mixed class counts for its main tissue or for none.

        Where no class has any mass, the tissue whose masses lie nearest leads.
        """
        rows = slice(None if with_mixed else self.tissues)
        joint = (self.majority * self.weights[:, None])[rows].T @ self.densities[rows]
        return np.asarray(np.log(joint + _TAIL_SHARE * self.tails), np.float32)

    def log_posteriors_nearby(self) -> Array:
        """The same near a boundary, where the rarest tissue is as likely as its neighbour.

        Every pair that touches weighs the same. But where a third tissue lies between a pair's intensities,
        their mixtures give way to it, since only a voxel's place can show that it is one of them.
        """
        tissues, members = self.tissues, self.compositions[self.tissues :] > 0
        pairs, which = np.unique(members, axis=0, return_inverse=True)
        weights = self.weights[tissues:] + 1e-9
        weights = weights / np.bincount(which, weights)[which] + 1 / np.bincount(which)[which]
        overlaps = np.sqrt(self.densities[tissues:]) @ np.sqrt(self.densities[:tissues]).T
        bridged = np.bincount(which, (overlaps * ~members).max(axis=1, initial=0) > _ALIKE, len(pairs)) > 0
        weights = np.append(
            np.where(pairs.any(axis=0), 2.0, self.weights[:tissues]),
            weights * np.where(bridged[which], _BRIDGED_WEIGHT, 1),
        )
        return replace(self, weights=weights / weights.sum()).log_posteriors(with_mixed=True)

    def likelihoods(self, mixed_share: float) -> Array:
        """(K, B) P(y | tissue), with a set share of each tissue's voxels mixed, whatever the weights."""
        pure, sides = self.densities[: self.tissues], self.majority[self.tissues :].T
        counts = sides.sum(axis=1, keepdims=True)
        mixed = np.where(counts > 0, sides @ self.densities[self.tissues :] / np.maximum(counts, 1e-9), pure)
        return np.asarray((1 - mixed_share) * pure + mixed_share * mixed)

    def log_likelihoods(self) -> Array:
        """(K, B) log P(y | tissue), with half of each tissue's voxels mixed."""
        return np.asarray(np.log(self.likelihoods(0.5) + _TAIL_SHARE * self.tails), np.float32)

    def mean_fractions(self) -> Array:
        """(K, B) the posterior mean fraction of each tissue, from intensity alone."""
        amounts = (self.compositions.T * self.weights) @ self.densities + _TAIL_SHARE * self.tails
        return np.asarray(amounts / amounts.sum(axis=0))

    def plainly_mixed(self) -> Array:
        """(B,) the values that only a mixture explains. None, where mixtures look like pure classes."""
        return np.asarray(
            (self.mean_fractions().max(axis=0) < _PLAINLY_MIXED) & (self.mixed_overlap() < _DISTINCT)
        )

    def pure_overlap(self) -> float:
        """Bhattacharyya's coefficient of the two pure classes that are most alike, from 0 to 1."""
        roots = np.sqrt(self.densities[: self.tissues])
        return float(np.triu(roots @ roots.T, 1).max())

    def mixed_overlap(self) -> float:
        """The most that an even mix looks like a pure class that it mixes: 0 to 1, and 1 if none."""
        even = np.flatnonzero(self.compositions.max(axis=1) < 0.6)
        overlaps = np.sqrt(self.densities[even]) @ np.sqrt(self.densities[: self.tissues]).T
        return float(np.max(overlaps * (self.compositions[even] > 0))) if even.size else 1.0


def fit_mixture(
    pure: Array,
    observed: Array,
    contacts: Mapping[tuple[int, int], float],
    shares: Array,
    least: Array,
    noise: float,
) -> Mixture:
    """Add mixed classes to pure ones, and weigh them all to match the image.

    Args:
        pure: (K, *bins) densities.
        observed: The image's histogram.
        contacts: The pairs of tissues that mix, each with its share of all boundaries. A mix of the darkest
            and brightest tissue looks like the middle one, so these shares decide where the histogram cannot.
        shares: The fractions in which a pair mixes.
        least: A lower bound on each pure weight. Without it, the dim part of an uneven tissue would pass for
            a mix of its bright part.
        noise: Its variance in bins, summed over the channels.
    """
    contacts = _largest(contacts, _MOST_PAIRS[pure.ndim - 2] if len(shares) else 0)
    tissues, pairs, unit = len(pure), list(contacts), np.eye(len(pure))
    densities = np.concatenate([pure, *(mixed_densities(pure[a], pure[b], shares, noise) for a, b in pairs)])
    densities = densities.reshape(len(densities), -1)
    mixes = (np.outer(1 - shares, unit[a]) + np.outer(shares, unit[b]) for a, b in pairs)
    # Neighbouring mixed classes are nearly collinear, and free weights would keep only a few of them. So each
    # pair's weights are a sum of three smooth profiles: even, and rising towards either tissue.
    profiles = np.array([np.ones_like(shares), shares**3, (1 - shares) ** 3])
    profiles /= np.maximum(profiles.sum(axis=1, keepdims=True), 1e-9)
    observed = observed.ravel() / observed.sum()
    tied = profiles @ densities[tissues:].reshape(len(pairs), len(shares), observed.size)
    excess = np.repeat(np.eye(len(pairs)) - [contacts[pair] for pair in pairs], 3, axis=0)
    penalties = _CONTACT_WEIGHT * np.linalg.norm(observed) * np.pad(excess, [(tissues, 0), (0, 0)])
    weights = icls(
        np.hstack([np.concatenate([densities[:tissues], *tied]), penalties]),
        np.pad(observed, (0, len(pairs))),
        np.pad(least, (0, 3 * len(pairs))),
    )
    weights = np.append(weights[:tissues], weights[tissues:].reshape(-1, 3) @ profiles)
    tails = np.array([_tail(each) for each in pure])
    return Mixture(densities, np.concatenate([unit, *mixes]), weights, observed, tails)


def _largest(contacts: Mapping[tuple[int, int], float], most: int) -> dict[tuple[int, int], float]:
    """At most so many pairs, with shares that sum to 1 again."""
    pairs = sorted(sorted(contacts, key=lambda pair: -contacts[pair])[:most])
    total = sum(contacts[pair] for pair in pairs)
    return {pair: contacts[pair] / total for pair in pairs}


def purified(mixture: Mixture, taught: Mixture | None, odds: Array) -> Array:
    """(K, B) pure densities without the tails that mixed voxels, deep in a region, have added to them.

    Each is treated as a pure density with mixed classes at the given `odds`, and unmixed by EM. Seeds are
    pure, so where a mixture was `taught` by them, it says which values are pure.
    """
    measured, judge = mixture.likelihoods(0.0), taught or mixture
    pure, mixed = judge.likelihoods(0.0), judge.likelihoods(1.0)
    for _ in range(1 if taught else _UNMIXING_ROUNDS):
        pure = pure + _TAIL_SHARE * judge.tails
        pure = measured * pure / (pure + odds[:, None] * mixed)
        pure /= pure.sum(axis=1, keepdims=True)
    # More than a minority is no tail, but a part of the tissue that its seeds missed.
    kept = np.minimum(pure, measured).sum(axis=1, keepdims=True)
    return np.where(kept > 1 - _MOST_TRIMMED - odds[:, None], pure, measured)


def _tail(masses: Array) -> Array:
    bins = np.indices(masses.shape).reshape(masses.ndim, -1) + 0.5
    tail = (1 + np.sum((bins - mean_bin(masses)[:, None]) ** 2, axis=0) / (0.1 * len(masses)) ** 2) ** -3
    return np.asarray(tail / tail.sum())


def icls(densities: Array, observed: Array, least: Array) -> Array:
    """The weights, at least `least` and summing to 1, whose sum of the rows is nearest to `observed`."""
    system = np.vstack([densities.T, np.full(len(densities), _CONSTRAINT)])
    remainder = np.append(observed, _CONSTRAINT) - system @ least
    # The triangular factor poses the same problem in a row a weight, rather than a row a bin.
    reduced = np.asarray(np.linalg.qr(np.column_stack([system, remainder]), mode="r"))
    weights = least + _non_negative(reduced[:, :-1], reduced[:, -1])
    return np.asarray(weights / weights.sum())


def _non_negative(system: Array, target: Array) -> Array:
    """Least squares with no negative unknown.

    A few exchanges of the active set nearly always reach the optimum. SciPy's solver takes the other cases,
    since importing it takes as long as segmenting a brain.
    """
    free = np.ones(system.shape[1], bool)
    for _ in range(_MOST_EXCHANGES if free.size <= _MOST_EXCHANGED else 0):
        unknowns = np.zeros(free.size)
        unknowns[free], _, rank, _ = np.linalg.lstsq(system[:, free], target)
        if not 0 < rank == free.sum():
            break
        descent = (target - system @ unknowns) @ system  # Only rounding, for the free unknowns.
        if not (wrong := np.where(free, unknowns < 0, descent > descent[free].mean())).any():
            return unknowns
        free ^= wrong
    from scipy.optimize import nnls

    return np.asarray(nnls(system, target, maxiter=100 * free.size)[0])
