"""The mathematics of topics: finding, naming and assigning them, and their statistics. NumPy and Arrow, no Spark."""
