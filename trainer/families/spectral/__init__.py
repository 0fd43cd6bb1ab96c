"""MLP, RBF and SOM detectors on the amplitudes of a bearing's fault frequencies."""
