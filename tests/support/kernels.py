"""CUDA C++ that several test files use."""

ARCH = {"arch": "sm_90"}
EMPTY = 'extern "C" __global__ void k() {}'
STORE = 'extern "C" __global__ void k(int* out) { *out = VALUE; }'
CALLER = """
extern "C" __device__ int twice(int);
extern "C" __global__ void k(int* out, int x) { *out = twice(x); }
"""
CALLEE = 'extern "C" __device__ int twice(int x) { return 2 * x; }'

# Waits, then fills. With a count of 0 it only waits.
SLOW_FILL = """
extern "C" __global__ void k(int* out, int count, int value, int milliseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < milliseconds * 1000000ull);
  for (int i = 0; i < count; ++i) out[i] = value;
}
"""
SUM = """
extern "C" __global__ void k(int* out, const int* values, int count) {
  for (int i = 0; i < count; ++i) *out += values[i];
}
"""
