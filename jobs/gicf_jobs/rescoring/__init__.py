"""The Delta table that `rescore` keeps current and `forget` erases from."""
