// The CUDA handlers for a compiler that is not nvcc, with the warps emulated.
#undef _FORTIFY_SOURCE  // see lanes/fibres.h
#if defined(__APPLE__)
#define _XOPEN_SOURCE 600
#define _DARWIN_C_SOURCE
#endif

#include "cuda/handlers.cu"
