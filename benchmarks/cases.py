"""Cases with known answers, in a folder that is laid out as docs/accuracy.md says."""

import json
import runpy
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np

import isofront
from isofront.measure.overlap import dice


@dataclass(frozen=True)
class Case:
    image: np.ndarray
    spacing: tuple
    truth: np.ndarray
    scored: tuple = (1,)
    seeds: np.ndarray | None = None
    mask: np.ndarray | None = None
    classes: int | None = None
    channel_axis: int | None = None
    fractions: np.ndarray | None = None
    fraction_stride: int = 1

    def segment(self, **options):
        given = {
            name: getattr(self, name) for name in ("seeds", "mask", "classes", "spacing", "channel_axis")
        }
        return isofront.segment(self.image, **given | options)

    def dice(self, labels):
        return float(np.mean([dice(labels == k, self.truth == k) for k in self.scored]))

    def fraction_error(self, fractions):
        """The root mean square, over the voxels that hold any scored tissue."""
        lattice = np.s_[:: self.fraction_stride, :: self.fraction_stride, :: self.fraction_stride]
        errors = np.stack([fractions[k][lattice] for k in self.scored], axis=-1) - self.fractions / 255
        return float(np.sqrt(np.mean(errors[self.fractions.any(axis=-1)] ** 2)))


def load_suite(root, suite):
    return [_load(facts) for facts in sorted(Path(root, suite).glob("*/case.json"))]


def is_set_aside(count):
    """Which of a suite's cases, in the order of their names, no choice was made on."""
    return np.arange(count) % 3 == 2


def load_peers(root):
    """By name, functions from a case to its labels and its fractions (or None)."""
    return runpy.run_path(str(Path(root, "peers.py")))


def _load(facts_file):
    facts = json.loads(facts_file.read_text())
    files = {path.name.split(".")[0]: nibabel.load(path) for path in facts_file.parent.glob("*.nii.gz")}
    arrays = {name: np.ascontiguousarray(file.dataobj) for name, file in files.items()}
    if "mask" in arrays:
        arrays["mask"] = arrays["mask"] > 0
    arrays.pop("instances", None)
    facts.pop("prompts", None)
    spacing = tuple(map(float, files["truth"].header.get_zooms()))
    return Case(**arrays, spacing=spacing, scored=tuple(facts.pop("score")), **facts)
