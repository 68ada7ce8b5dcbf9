"""Round numbers, for axes, scale bars and tables."""

import math


def round_down(value: float) -> float:
    """The largest of ... 1, 2, 5, 10, 20 ... that does not exceed the value."""
    decade = 10.0 ** math.floor(math.log10(value))
    return max(step * decade for step in (0.5, 1, 2, 5) if step * decade <= value)


def round_ticks(low: float, high: float) -> list[float]:
    """Three to eight evenly spaced round numbers between the two."""
    step = round_down((high - low) / 3)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
