"""The compiled back end: one search in C++, built for each instruction set and for CUDA."""

from .calls import count, search
from .libraries import CUDA, CUDA_ON_HOST, WHY_MISSING, WHY_NO_CUDA, instruction_sets, load

__all__ = ["CUDA", "CUDA_ON_HOST", "WHY_MISSING", "WHY_NO_CUDA", "count", "instruction_sets", "load", "search"]
