"""Which column is what, the ratings' scale and the order of dates."""
