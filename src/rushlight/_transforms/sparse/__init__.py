"""How operators run on sparse tensors. `_operators/sparse` has what those are made of."""
