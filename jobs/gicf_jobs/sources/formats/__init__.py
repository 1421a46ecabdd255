"""From bytes to records, with one module for each format."""
