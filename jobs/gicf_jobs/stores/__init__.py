"""Where scores are kept. `store.py` says what a store can do, and `kinds.py` lists the kinds and opens one by name."""
