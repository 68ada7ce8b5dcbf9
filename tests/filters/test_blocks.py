import numpy as np
import pytest
from scipy import ndimage

from isofront.filters.blocks import Blocks


@pytest.mark.parametrize(("shape", "spacing"), [((61, 83), (1, 1)), ((50, 47, 13), (1, 1, 4))])
def test_it_approximates_a_wide_gaussian(shape, spacing):
    field = np.zeros(shape, np.float32)
    field[tuple(slice(size // 3, 2 * size // 3) for size in shape)] = 1
    blocks = Blocks(shape, spacing, 6)
    found = blocks.expanded(blocks.smoothed(blocks.sums(field))) / np.prod(blocks.sides)
    exact = ndimage.gaussian_filter(field, np.divide(6, spacing), mode="constant")
    assert blocks.sums(field).sum() == field.sum()
    assert np.abs(found - exact).max() < 0.06
