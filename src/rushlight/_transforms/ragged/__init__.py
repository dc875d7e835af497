"""How operators run on nested tensors. It is imported when the first such call is made; see docs/ragged.md."""
