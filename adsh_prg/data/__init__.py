"""Sources become a Dataset of arrays, protocols choose index sets, and the sampler draws them."""
