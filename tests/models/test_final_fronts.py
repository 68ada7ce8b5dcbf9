import numpy as np
import pytest
from scipy import ndimage

from isofront.models.npmm.fronts import pure_fronts


@pytest.mark.parametrize("spacing", [(1.0, 1.0, 1.0), (0.5, 0.5, 3.0), (3.0, 0.5, 0.5)])
def test_fronts_made_in_slabs_have_no_seams(monkeypatch, spacing):
    monkeypatch.setattr("isofront.segmentation._SLAB_VOXELS", 1)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((100, 20, 20), np.float32), 2)
    share = np.clip(0.5 + 15 * noise, 0, 1)
    fronts = pure_fronts(np.stack([share, 1 - share]), (share < 0.5).astype(np.uint8), spacing, 0.9)
    whole = fronts.within(slice(None))
    assert len(list(fronts.slabs())) == 3
    assert np.array_equal(fronts() < 0, whole < 0)
    assert fronts() == pytest.approx(whole, abs=0.01)
