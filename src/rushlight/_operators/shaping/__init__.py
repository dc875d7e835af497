"""Operators that copy elements into another arrangement or dtype."""
