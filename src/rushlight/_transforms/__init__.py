"""The layers that transform a call, and the list of all layers."""
