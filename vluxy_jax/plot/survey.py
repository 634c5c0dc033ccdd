"""What `tests/kernels/test_warps.py` imports."""

from .panels import Panel as Survey

__all__ = ["Survey"]
