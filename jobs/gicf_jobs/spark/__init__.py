"""The Spark session, and running models on its executors."""
