# A large product catalogue that is rescored on CPUs.
preset: fast
input:
  rating_scale: 1-5  # Stated, so that one run's odd rows cannot change it.
  keep: [product_id, category]
mlflow:
  experiment: amazon
