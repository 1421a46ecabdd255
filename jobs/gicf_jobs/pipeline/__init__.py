"""`gicf run`: the steps that train a model, the presets that list them, and the scoring and answers that follow."""
