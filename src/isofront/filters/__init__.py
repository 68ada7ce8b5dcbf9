"""Fields derived from an image: edges, local phase, geodesic distance, mean shift."""
