"""Dtypes, devices, layouts, storages and the tensor itself. Nothing here knows of operators."""
