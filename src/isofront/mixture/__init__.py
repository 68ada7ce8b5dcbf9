"""Intensity statistics: NP windows, mixed classes, their weights and the bias field."""
