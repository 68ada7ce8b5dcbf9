"""Checking and resampling what the user gives."""
