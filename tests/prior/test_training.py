"""The generated images, the simulated user, and a few steps of training."""

import warnings

import numpy as np
import pytest

from isofront.prior.encoding import CHANNELS, encode
from training.chance import Chance
from training.scenes import generate_scene
from training.user import corrected, first_prompt


def test_a_seed_gives_the_same_scenes():
    first, second = (generate_scene(Chance(2, 3)) for _ in range(2))
    assert np.array_equal(first.image, second.image)
    assert not np.array_equal(first.truth, generate_scene(Chance(2, 4)).truth)


@pytest.mark.parametrize(("ndim", "count"), [(2, 30), (3, 6)])
def test_prompts_and_corrections_agree_with_the_truth(ndim, count):
    chance, right = Chance(ndim, 0), []
    for _ in range(count):
        scene = generate_scene(chance)
        scene, view = first_prompt(chance, scene)
        view = corrected(chance, scene, view, np.zeros_like(scene.truth))
        inputs = encode(view)
        assert inputs.shape == (CHANNELS, *scene.truth.shape)
        assert np.isfinite(inputs).all()
        right.append(
            np.mean(scene.truth[view.inside | view.outside] == view.inside[view.inside | view.outside])
        )
    assert np.median(right) > 0.95


def test_training_resumes_and_exports_what_it_learned(tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    import onnxruntime

    from training.__main__ import Trainer, train

    checkpoint, weights = tmp_path / "2d.pt", tmp_path / "weights.onnx"
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # From within the exporter.
        for steps in (1, 3):
            train(2, steps, 0, checkpoint, weights)
    trainer, chance = Trainer(2), Chance(2, 1)
    trainer.resume(checkpoint)
    inputs = encode(first_prompt(chance, generate_scene(chance))[1])[None]
    expected = trainer.network.eval()(torch.from_numpy(inputs)).detach().numpy()
    assert trainer.step == 3
    assert (
        np.abs(onnxruntime.InferenceSession(weights).run(None, {"encoded": inputs})[0] - expected).max()
        < 0.05
    )
