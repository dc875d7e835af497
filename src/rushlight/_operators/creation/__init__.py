"""Operators that make tensors: constant, counted or random."""
