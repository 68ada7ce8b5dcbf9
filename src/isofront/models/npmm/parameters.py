"""The settings of a mixture method as plain values, for the code that solves with them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    """`NPMM` describes each one. The defaults here are those of the mixture alone."""

    downsampling: int
    density: str
    pooling: bool
    bias_field: bool
    smoothness: float = 1.0
    blur: float | None = 0.0
    edges: str = "none"
    purity: float = 0.9
    stroke_prior: bool = False
    competition: bool = True
