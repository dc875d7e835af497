"""What lets NumPy work on tensors, and memory pass between array libraries. See docs/interop.md.

Nothing here is loaded before it is used. Calculations go through the public functions and methods, so
they hold for subclasses and for every kind of tensor.
"""
