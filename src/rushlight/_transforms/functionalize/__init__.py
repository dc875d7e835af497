"""Runs a program with no mutation."""
