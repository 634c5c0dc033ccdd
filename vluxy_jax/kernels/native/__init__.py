"""The compiled back end: one search in C++, built for each instruction set and for CUDA."""

from .calls import count, search
from .libraries import CPU_BUILDS, CUDA, CUDA_ON_HOST, WHY_MISSING, instruction_sets, load, why_missing

__all__ = [
    "CPU_BUILDS",
    "CUDA",
    "CUDA_ON_HOST",
    "WHY_MISSING",
    "count",
    "instruction_sets",
    "load",
    "search",
    "why_missing",
]
