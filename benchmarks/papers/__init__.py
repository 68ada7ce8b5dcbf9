"""The two papers' experiments, and the comparisons in docs/methods.md."""
