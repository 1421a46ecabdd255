"""Reviews from files and tables: `source.open_source` checks the input, `reviews.read_reviews` reads it."""
