"""Measuring models, and choosing among them."""
