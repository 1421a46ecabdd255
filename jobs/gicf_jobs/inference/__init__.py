"""Reviews in, scored rows out."""
