"""From a graph to its C library: the plan of kernels and memory, and the text."""
