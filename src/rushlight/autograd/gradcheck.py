"""The checks of derivatives, under the module name by which PyTorch's users import them."""

import sys
from types import ModuleType

from rushlight.autograd._gradcheck import GradcheckError, gradcheck, gradgradcheck

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]


class _CallableModule(ModuleType):
    """Importing this module rebinds `autograd.gradcheck` to it, so it must serve as that function too."""

    __call__ = staticmethod(gradcheck)


sys.modules[__name__].__class__ = _CallableModule
