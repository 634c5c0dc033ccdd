// The CUDA handlers, for a compiler that is not nvcc.
#include "handlers.cu"
