"""Operators on signals, images and volumes. Each rule is written once, for any number of spatial dimensions."""
