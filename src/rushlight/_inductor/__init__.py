"""What programs tell PyTorch's code generator. See Note [Truthful answers]."""

from rushlight._inductor import config as config
