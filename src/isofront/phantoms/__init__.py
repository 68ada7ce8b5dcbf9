"""Generated images with known answers."""
