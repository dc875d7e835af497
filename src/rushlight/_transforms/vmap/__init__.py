"""How operators run under `vmap`. See Note [Mapped tensors]."""
