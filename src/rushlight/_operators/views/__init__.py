"""Operators whose results are, or may be, views."""
