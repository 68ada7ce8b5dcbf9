import numpy as np
import pytest

from isofront import phantoms
from isofront.levelset.regularised import RegularisedFront, delta, diffusivity


def test_the_polynomials_match_the_textbook_forms():
    for slope in np.linspace(0.05, 3, 60, dtype=np.float32):
        well = np.sinc(2 * slope) if slope < 1 else 1 - 1 / slope
        assert diffusivity.py_func(slope**2, True) == pytest.approx(well, abs=6e-3)
        cosine = (1 + np.cos(np.pi * min(slope / 1.5, 1))) / 3
        assert delta.py_func(slope, True) == pytest.approx(cosine, abs=1e-3)
        assert delta.py_func(slope, False) == pytest.approx(1 / (np.pi * (1 + slope**2)), rel=1e-5)


@pytest.mark.parametrize("spacing", [(1, 1), (1, 2), (1, 1, 1), (2, 1, 1)])
@pytest.mark.parametrize("balance", [8, 18])
def test_pressure_outweighs_tension_only_above_the_critical_radius(spacing, balance):
    region = phantoms.ball(spacing, [round(40 / step) for step in spacing], radius=12).labels == 1
    front = RegularisedFront(region, spacing, 1.0, 0.1, banded=True)
    front.set_speed(np.full(region.shape, (len(spacing) - 1) / balance))
    front.advance(150)
    assert (np.count_nonzero(front.phi < 0) > region.sum()) == (balance < 12)


def test_a_step_relaxes_to_a_slope_of_one_and_stays_put():
    region = np.broadcast_to(np.arange(40) < 20, (8, 40))
    front = RegularisedFront(region, (1, 1), 0.0, 0.2, banded=True)
    front.advance(200)
    np.testing.assert_allclose(front.phi[4, 19:21], [-0.5, 0.5], atol=0.1)
    np.testing.assert_allclose(front.phi[4, [0, -1]], [-2, 2], atol=0.05)


@pytest.mark.parametrize("banded", [False, True])
def test_only_the_unbanded_front_opens_new_contours(banded):
    region, speed = np.zeros((2, 40, 40))
    region[5:10, 5:10], speed[25:35, 25:35] = 1, 10
    front = RegularisedFront(region > 0, (1, 1), 0.1, 0.1, banded=banded)
    front.set_speed(speed)
    front.advance(20)
    assert (front.phi[30, 30] < 0) != banded
