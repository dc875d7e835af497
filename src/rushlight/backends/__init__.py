"""None of the libraries that PyTorch is built on is here. Their flags can be set. See Note [Truthful answers]."""

from rushlight.backends import cuda, cudnn, mha, mkl, mkldnn, mps, openmp

__all__ = ["cuda", "cudnn", "mha", "mkl", "mkldnn", "mps", "openmp"]

fp32_precision = "none"
