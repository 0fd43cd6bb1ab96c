"""`inspect`: how recordings are read, and what is wrong with them."""
