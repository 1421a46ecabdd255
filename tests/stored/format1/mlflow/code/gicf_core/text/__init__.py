"""Cleaning, sentence splitting, tokens and vocabulary."""
