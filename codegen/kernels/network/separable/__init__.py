"""Kernels for the vector-CFNN's separable convolutions.

A block is a convolution down the columns, one across the rows, and a 2 x 2 max pool. It runs one row at a
time, and its output overwrites the rows of its input that are done with. `block` holds that loop, and each
instruction set supplies the two inner routines.
"""
