"""Tuned kernels for convolution, dense layers, pooling and tables of any shape.

A layer is cut into strips of one output row (`strips`). C copies a strip's input so that every window
is one run of values, and generated assembly computes it in tiles of a few channels by a few positions
(`tile`, `products`), whose sums stay in registers. Each core supplies its inner block (`machine`).
"""
