import numpy as np
import pytest

import isofront
from isofront import phantoms
from isofront.cli import main

SHADED, PLAIN = phantoms.brain(3.0, shading=0.4), phantoms.brain(3.0)
WHITE = PLAIN.fractions[3] == 1


def error(corrected):
    return np.std(np.log(corrected[WHITE] / PLAIN.image.data[WHITE]))


@pytest.mark.parametrize("stored", [np.ascontiguousarray, np.asfortranarray])
@pytest.mark.parametrize("mask", [SHADED.mask, None], ids=["masked", "padded"])
def test_the_field_is_divided_out(stored, mask):
    result = isofront.correct_bias(stored(SHADED.image.data), mask, spacing=(1, 1, 3))
    assert result.found
    assert error(result.corrected) < 0.008
    assert result.corrected * result.bias == pytest.approx(SHADED.image.data, rel=1e-5)


def test_each_channel_has_its_own_field_or_none():
    result = isofront.correct_bias([SHADED.image, PLAIN.image], SHADED.mask)
    assert error(result.corrected[..., 0]) < 0.008
    assert np.array_equal(result.corrected[..., 1], PLAIN.image.data)
    assert (result.bias[..., 1] == 1).all()


def test_the_command_writes_both_images_and_spares_its_input(tmp_path, capsys):
    scan, out, field = (str(tmp_path / f"{name}.nii") for name in ("scan", "new/out", "field"))
    isofront.save_image(SHADED.image, scan)
    assert main(["bias", scan, "-o", out, "--field", field]) == 0
    corrected = isofront.load(out)
    assert error(corrected.data) < 0.008
    assert corrected.affine == pytest.approx(SHADED.image.affine)
    assert corrected.data * isofront.load(field).data == pytest.approx(SHADED.image.data, rel=1e-5)
    assert main(["bias", scan, "-o", out]) == main(["bias", scan, "-o", scan, "--overwrite"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert np.array_equal(isofront.load(scan).data, SHADED.image.data)
