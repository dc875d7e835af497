"""Operators that pick or write elements by index or mask."""
