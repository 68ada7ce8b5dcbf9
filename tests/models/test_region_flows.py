import numpy as np
import pytest

import isofront
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.models.classical import evolution
from isofront.models.classical.bhattacharyya import Bhattacharyya, densities
from isofront.models.classical.gaussian_mixture import mixture_costs, shortest_mixture_costs
from isofront.models.classical.geodesic_regions import boundary_probability
from isofront.models.classical.region_flow import BINS, CENTRES, gaussian_costs
from isofront.models.classical.workspace import Workspace
from isofront.problem import Problem

SPREADS = phantoms.equal_means()
DISC = phantoms.ball((1, 1))


def bell(mean, sd):
    return np.exp(-gaussian_costs(mean, sd**2))


def score(phantom, method):
    return dice(
        isofront.segment(phantom.image, phantom.seeds, method=method).labels == 2, phantom.labels == 2
    )


@pytest.mark.parametrize("method", ["bhattacharyya", "region-competition", "geodesic-regions"])
def test_equal_means_are_told_apart_by_their_spreads(method):
    assert score(SPREADS, method) > 0.95


def test_chan_vese_sees_only_the_means():
    assert score(SPREADS, "chan-vese") < 0.7


def test_bhattacharyya_needs_no_marks():
    labels = isofront.segment(SPREADS.image, method="bhattacharyya").labels
    assert max(dice(labels == k, SPREADS.labels == 2) for k in (1, 2)) > 0.95


def test_two_peaks_a_class_need_more_than_a_gaussian():
    phantom = phantoms.multimodal()
    assert score(phantom, "geodesic-regions") > 0.98
    assert score(phantom, "bhattacharyya") > 0.98
    assert score(phantom, "region-competition") < 0.8


def test_the_bhattacharyya_speed_is_the_gradient_of_the_overlap():
    work = Workspace(Problem((DISC.image.data,), (1, 1)))
    counts = np.array([1e9 * bell(0.45, 0.08), 3e9 * bell(0.5, 0.12)])
    costs = Bhattacharyya().costs(work, counts)

    def overlap(histograms):
        return np.sqrt(densities(histograms, work.noise).prod(axis=0)).sum()

    for level in (90, 115, 140):
        moved = np.outer([1e4, -1e4], np.arange(BINS) == level)
        weight = 4 / (1 / counts.sum(axis=1)).sum()
        change = weight * (overlap(counts + moved) - overlap(counts)) / 1e4
        assert costs[0, level] - costs[1, level] == pytest.approx(change, abs=0.02)


@pytest.mark.parametrize("peaks", [[0.5], [0.3, 0.7], [0.2, 0.5, 0.8]])
def test_the_description_length_chooses_the_number_of_components(peaks):
    truth = np.mean([bell(peak, 0.04) for peak in peaks], axis=0)
    counts = np.random.default_rng(0).multinomial(5000, truth / truth.sum()).astype(float)
    costs = shortest_mixture_costs(counts, 0.04)
    np.testing.assert_array_equal(costs, mixture_costs(counts, 0.04, len(peaks)))
    assert np.abs(np.exp(-costs) - truth).sum() / len(CENTRES) < 0.05


def test_boundaries_are_probable_only_between_classes():
    work = Workspace(Problem((DISC.image.data,), (1, 1)))
    means = np.array([[work.values[DISC.labels == k].mean()] for k in (1, 2)])
    chance = boundary_probability(work, gaussian_costs(means, work.noise**2))
    from_edge = np.abs(np.hypot(*(np.indices(chance.shape) - 23.5)) - 10)
    assert chance[from_edge < 0.4].min() > 0.8
    assert chance[from_edge > 2].max() < 0.05


def test_region_competition_merges_down_to_a_brain_s_three_tissues():
    brain = phantoms.brain()
    mask = brain.mask[..., 36]
    result = isofront.segment(brain.image.data[..., 36], mask=mask, method="region-competition")
    assert result.classes == (1, 2, 3)
    assert np.mean((result.labels == brain.labels[..., 36])[mask]) > 0.93


def test_smoothness_rounds_off_the_lobes():
    phantom = phantoms.textured()
    rough, smooth = (
        isofront.segment(phantom.image, phantom.seeds, method=isofront.ChanVese(smoothness=weight)).labels
        for weight in (0, 5)
    )
    assert np.count_nonzero(np.diff(smooth)) < 0.9 * np.count_nonzero(np.diff(rough))


def test_a_run_that_reaches_the_cap_says_so(monkeypatch):
    monkeypatch.setattr(evolution, "_REST", -1)
    result = isofront.segment(DISC.image, classes=2, method="chan-vese")
    assert not result.converged
    assert "still moving" in result.stop_reason


def test_several_channels_are_averaged_with_a_warning():
    result = isofront.segment(
        [DISC.image, phantoms.ball((1, 1), seed=1).image], DISC.seeds, method="chan-vese"
    )
    assert dice(result.labels == 1, DISC.labels == 1) > 0.98
    assert any("mean of the channels" in warning for warning in result.warnings)


def test_a_prior_is_refused():
    with pytest.raises(isofront.InputError, match="Only the method npmm takes a prior"):
        isofront.segment(DISC.image, prior=DISC.fractions, method="chan-vese")
