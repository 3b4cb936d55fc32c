/* Marks a function whose loops gain from wider vector instructions. The compiler makes a version for AVX2 beside the
 * plain one, and the dynamic linker chooses between them when the program starts. */
#pragma once

/* The sanitizers are not ready yet when that choice is made. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define TL_VECTORIZE __attribute__((target_clones("avx2", "default")))
#else
#define TL_VECTORIZE
#endif
