"""`derive`: the backward pass as NumPy code that a person would have written."""
