"""Makes the weights of the spatial prior from generated images. It is not installed with the package."""
