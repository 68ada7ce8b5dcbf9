import numpy as np
import pytest
from scipy import ndimage

import isofront
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.models.classical.local_fits import Estimates, LocalFits
from isofront.models.classical.workspace import Workspace
from isofront.problem import Problem

SHADED = phantoms.shaded(128)


def workspace_of(phantom):
    work = Workspace(Problem((phantom.image.data,), phantom.image.spacing))
    return work, work.clustered(2, shaded=True)


def test_the_local_errors_match_the_convolutions_of_equation_2():
    work, clusters = workspace_of(SHADED)
    image, member = work.values.astype(float), clusters.regions == 0

    def window(field):
        return ndimage.gaussian_filter(1.0 * field, 6, mode="constant")

    fit = window(member * image) / window(member)
    exact = image**2 + (window(fit**2) - 2 * image * window(fit)) / window(np.ones_like(image))
    error = LocalFits(work, clusters, 6).error(0) - exact
    assert np.abs(error).mean() < 0.05 * exact.mean()


def test_the_window_follows_the_object_and_the_length_weight_follows_the_noise():
    small, large, noisy = (
        Estimates.of(*workspace_of(phantoms.ball((1, 1), radius=radius, noise=noise)))
        for radius, noise in ((10, 5), (30, 5), (30, 25))
    )
    assert (small.scale, large.scale) == pytest.approx((10, 30), rel=0.2)
    assert noisy.length_weight > 3 * large.length_weight


def test_ms_rsf_copes_with_shading_that_defeats_chan_vese():
    ours, flat = (isofront.segment(SHADED.image, classes=2, method=name) for name in ("ms-rsf", "chan-vese"))
    assert dice(ours.labels == 2, SHADED.labels == 2) > 0.98
    assert dice(flat.labels == 2, SHADED.labels == 2) < 0.8


def test_mean_shift_s_start_beats_a_box_in_accuracy_and_steps():
    box = np.pad(np.ones((64, 64), bool), 32)
    automatic = isofront.segment(SHADED.image, method="ms-rsf")
    manual = isofront.segment(SHADED.image, start=box, method="rsf")
    truth = SHADED.labels == 2
    assert dice(automatic.labels == 2, truth) > max(dice(manual.labels == k, truth) for k in (0, 1))
    assert 3 * len(automatic.segmentation.history) < len(manual.segmentation.history)


def test_ms_rsf_finds_three_tissues_in_a_shaded_brain():
    brain = phantoms.brain(3, shading=0.3)
    result = isofront.segment(brain.image, mask=brain.mask, method="ms-rsf")
    assert result.classes == (1, 2, 3)
    assert min(dice(result.labels == k, brain.labels == k) for k in brain.names) > 0.9
