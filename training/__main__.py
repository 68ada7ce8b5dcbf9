"""Train the spatial prior on generated images, and write its weights into the package."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from isofront.backend.threads import limit_threads
from isofront.prior.encoding import View, encode
from training.chance import Chance
from training.network import UNet, export
from training.scenes import Scene, generate_scene
from training.user import corrected, first_prompt

WEIGHTS = Path(__file__).parent.parent / "src" / "isofront" / "prior"
_STEPS = {2: 12_000, 3: 52_000}
_BATCH, _WAITING, _PROMPTS_A_SCENE, _STEPS_A_CHECKPOINT = 8, 96, 2, 250
_LEARNING_RATE, _WARM_UP_STEPS, _DECAY_SHARE = 3e-3, 100, 0.5


class Examples:
    """A shuffled stream of prompted scenes, which the network's own errors feed with corrections."""

    def __init__(self, chance: Chance) -> None:
        self._chance = chance
        self._waiting: list[tuple[Scene, View, int]] = []

    def draw(self) -> tuple[Scene, View, int]:
        """A scene, its prompts, and how many rounds of correction they hold."""
        while len(self._waiting) < _WAITING:
            scene = generate_scene(self._chance)
            for _ in range(_PROMPTS_A_SCENE):
                self._waiting.append((*first_prompt(self._chance, scene), 0))
                scene = scene.mirrored(self._chance)
        return self._waiting.pop(self._chance.count(0, len(self._waiting) - 1))

    def follow_up(self, scene: Scene, view: View, rounds: int, found: np.ndarray) -> None:
        if self._chance.happens(0.5 if rounds else 0.27) and (
            view := corrected(self._chance, scene, view, found)
        ):
            self._waiting.append((scene, view, rounds + 1))


class Trainer:
    """The network and its optimisers. Muon steps the large convolutions, and AdamW the rest."""

    def __init__(self, ndim: int) -> None:
        self._layout = torch.channels_last if ndim == 2 else torch.channels_last_3d
        self.network, self.step = UNet(ndim).to(memory_format=self._layout), 0
        large = [each for each in self.network.parameters() if each.ndim > 2 and each.shape[-1] > 1]
        small = [each for each in self.network.parameters() if all(each is not other for other in large)]
        # Muon takes matrices, so it gets views of the same memory.
        self._matrices = {each: _as_matrix(each.detach()) for each in large}
        self._optimisers = [
            torch.optim.Muon(self._matrices.values(), weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(small, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def learn(self, examples: Examples, rate: float) -> float:
        """Take one step, and return the batch's mean soft Dice."""
        batch = [examples.draw() for _ in range(_BATCH)]
        inputs = torch.stack([torch.from_numpy(encode(view)).bfloat16() for _, view, _ in batch])
        truth, known = (
            torch.from_numpy(np.stack([getattr(scene, name) for scene, _, _ in batch])).flatten(1).float()
            for name in ("truth", "known")
        )
        with torch.autocast("cpu", torch.bfloat16):
            log_odds = self.network(inputs.contiguous(memory_format=self._layout))
        chances = log_odds.flatten(1).sigmoid() * known
        dice = (2 * (chances * truth).sum(1) + 1) / (chances.sum(1) + truth.sum(1) + 1)
        surprise = functional.binary_cross_entropy_with_logits(
            log_odds.flatten(1), truth, known, reduction="none"
        )
        # A small object's errors count nearly as much as a large one's.
        loss = 1 - dice + surprise.sum(1) / (2 * truth.sum(1) + 0.1 * truth.shape[1])
        self.network.zero_grad()
        loss.mean().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        for weights, matrix in self._matrices.items():
            matrix.grad = _as_matrix(weights.grad)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self.step += 1
        for example, found in zip(batch, (log_odds > 0).numpy(), strict=True):
            examples.follow_up(*example, found & example[0].known)
        return dice.mean().item()

    def save(self, path: Path) -> None:
        states = [each.state_dict() for each in (self.network, *self._optimisers)]
        torch.save((self.step, states), path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)

    def resume(self, path: Path) -> None:
        self.step, states = torch.load(path)
        for each, state in zip((self.network, *self._optimisers), states, strict=True):
            each.load_state_dict(state)


def train(ndim: int, steps: int, seed: int, checkpoint: Path, output: Path) -> None:
    torch.manual_seed(seed)
    trainer = Trainer(ndim)
    if checkpoint.exists():
        trainer.resume(checkpoint)
    examples, scores, began = Examples(Chance(ndim, [seed, trainer.step])), [], time.monotonic()
    while trainer.step < steps:
        share = min((trainer.step + 1) / _WARM_UP_STEPS, 1, (1 - trainer.step / steps) / _DECAY_SHARE)
        scores.append(trainer.learn(examples, _LEARNING_RATE * share))
        if trainer.step % _STEPS_A_CHECKPOINT == 0 or trainer.step == steps:
            trainer.save(checkpoint)
            print(
                f"{ndim}D step {trainer.step}: Dice {np.mean(scores):.3f}, {time.monotonic() - began:.0f} s",
                flush=True,
            )
            scores.clear()
    export(trainer.network, output)


def _as_matrix(weights: Tensor) -> Tensor:
    return weights.movedim(1, -1).view(len(weights), -1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--dimensions", type=int, nargs="+", choices=(2, 3), default=[3, 2])
    parser.add_argument("--steps", type=int, help="in all, counting those of the checkpoint")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--checkpoints", type=Path, default=Path("checkpoints"), help="training resumes from here"
    )
    parser.add_argument("--output", type=Path, default=WEIGHTS, help="the folder for the ONNX files")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    limit_threads(1)
    args.checkpoints.mkdir(exist_ok=True)
    for ndim in args.dimensions:
        steps = _STEPS[ndim] if args.steps is None else args.steps
        train(ndim, steps, args.seed, args.checkpoints / f"{ndim}d.pt", args.output / f"weights{ndim}d.onnx")


if __name__ == "__main__":
    main()
