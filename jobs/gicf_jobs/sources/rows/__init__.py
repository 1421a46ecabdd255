"""Accepting and rejecting rows, and giving each its id and hash."""
