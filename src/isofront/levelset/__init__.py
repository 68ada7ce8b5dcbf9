"""Moving fronts: the solver for Joshi and Brady's equation 31."""
