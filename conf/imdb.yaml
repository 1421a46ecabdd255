# The paper's experiment, on the corpus that `gicf fetch imdb` downloads.
preset: paper
input:
  rating_scale: 1-10  # The corpus has no 5s or 6s.
  keep: [movie_id]
mlflow:
  experiment: imdb
