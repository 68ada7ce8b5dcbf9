"""Joshi and Brady's non-parametric mixture, alone and as the force on coupled level sets."""

from isofront.models.npmm.variants import NPMM, NPMM2010, NPMMICLS

__all__ = ["NPMM", "NPMM2010", "NPMMICLS"]
