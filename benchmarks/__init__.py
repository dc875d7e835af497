"""rushlight's time as a ratio to PyTorch's. Run them on a quiet machine: `python -m benchmarks [NAME ...]`."""
