"""Saving and loading results, their provenance, and their exports."""
