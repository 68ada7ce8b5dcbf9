"""Compiling per-voxel formulas and running them on threads or a GPU."""
