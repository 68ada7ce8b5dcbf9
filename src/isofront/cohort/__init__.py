"""Many images, on Dask."""
