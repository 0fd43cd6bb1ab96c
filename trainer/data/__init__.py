"""From recordings to the int16 windows that a model gets: rates, scales, labels and splits."""
