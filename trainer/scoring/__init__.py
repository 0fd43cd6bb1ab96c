"""Running a trained model on recordings: `evaluate` and `predict`."""
