"""All that only imitates PyTorch: the `torch` mount, the device mount, and the stand-ins."""
