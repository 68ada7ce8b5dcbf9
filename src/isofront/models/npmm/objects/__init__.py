"""The energy round prompted objects, where the prior π_k is the network's."""
