"""The learned spatial prior: a small network that says which object a prompt means."""
