"""Counts the CUDA kernels' warp instructions with no card, by running nvcc's PTX for an H100 on a sample of warps."""
