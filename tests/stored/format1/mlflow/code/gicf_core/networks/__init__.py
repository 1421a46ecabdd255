"""The torch networks that pretraining fits. Scoring on a CPU imports none of them."""
