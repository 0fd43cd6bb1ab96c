"""The steps from recordings to a trained model. `steps.py` runs them in order."""
