# Restaurant reviews, scored as well as possible.
preset: accurate
input:
  rating_scale: 1-5
  keep: [business_id]
neutral:
  coverage: 0.7  # Label the surest 70% of sentences and call the rest neutral.
mlflow:
  experiment: yelp
