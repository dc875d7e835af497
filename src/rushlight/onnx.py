"""There is no export to ONNX. See Note [Truthful answers]."""

from rushlight._unavailable import NO_COMPILER, always, refusals

is_in_onnx_export = always(False)

__getattr__ = refusals(__name__, NO_COMPILER, "ONNXProgram OperatorExportTypes TrainingMode export")
