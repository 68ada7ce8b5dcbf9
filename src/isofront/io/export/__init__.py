"""Writing results for other tools, one module a format."""

TISSUES = {"CSF": "Cerebrospinal Fluid", "GM": "Gray Matter", "WM": "White Matter"}  # As BIDS spells them.
