"""Lending memory to other array libraries, and borrowing theirs."""

from rushlight._api.interop.dlpack import DLDeviceType, from_dlpack, to_dlpack

__all__ = ["DLDeviceType", "from_dlpack", "to_dlpack"]
