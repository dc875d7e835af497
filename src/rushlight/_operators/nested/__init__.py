"""Operators that only nested tensors need. The rules for all the others are in `rushlight._transforms.ragged`."""
