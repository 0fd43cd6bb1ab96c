"""From float networks to integer stages: reading ONNX, folding layers together, and quantising."""
