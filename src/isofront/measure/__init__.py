"""Volumes, overlap, objects and meshes."""
