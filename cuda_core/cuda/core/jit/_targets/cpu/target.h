// CUDA C++ for the host compiler: what the JIT's code, and simple linked code, use of the language.
// It includes no standard header, which keeps each kernel's build short. One thread runs at a
// time and gives way only inside the runtime, so plain memory operations are atomic.
#pragma once
#define CC_CPU 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(n) __attribute__((aligned(n)))
#define __launch_bounds__(...)
#define __trap __builtin_trap

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef unsigned long long cc_cpu_word;
struct uint3 { unsigned x, y, z; };
struct cc_cpu_state {
  uint3 thread, block, block_size, grid_size;
  unsigned lane, dynamic_bytes;
  char *shared, *dynamic;
  unsigned resident;  // its place among the threads that exist at one time
  void* stack_top;
  size_t rank, block_bytes;  // its block's place among those, and the step between their shared memories
};
// What the lanes of a warp brought to one collective operation.
struct cc_cpu_exchange { unsigned lanes; cc_cpu_word values[32]; };

enum cc_cpu_status {
  CC_CPU_OK, CC_CPU_DEADLOCK, CC_CPU_NO_MEMORY, CC_CPU_STOPPED, CC_CPU_RUNNING, CC_CPU_BUSY,
  CC_CPU_FAULT, CC_CPU_TOO_LONG
};
// What the runtime tells the checker, with up to two numbers.
enum cc_cpu_event {
  CC_CPU_LAUNCH,      // the resident blocks, and the threads of each
  CC_CPU_BLOCKS,      // the number of the first of those that start now
  CC_CPU_WARP,        // lane 0's place, and the lanes that have met
  CC_CPU_ALLOCATION,  // its address and bytes
  CC_CPU_BARRIER, CC_CPU_GRID_BARRIER, CC_CPU_CLUSTER_BARRIER, CC_CPU_END, CC_CPU_STUCK, CC_CPU_DONE
};
typedef void cc_cpu_watcher(cc_cpu_event, size_t, size_t);

extern "C" {
[[noreturn]] void cc_cpu_fail(cc_cpu_status);
void cc_cpu_tell(cc_cpu_event, size_t = 0, size_t = 0);
extern cc_cpu_state* cc_cpu;  // the thread that is running
int cc_cpu_barrier(int predicate);
int cc_cpu_unseen_barrier(int predicate);  // for the checker, it orders nothing
bool cc_cpu_grid_barrier();
void cc_cpu_cluster_barrier();
const cc_cpu_exchange* cc_cpu_warp(unsigned mask, cc_cpu_word value);
unsigned cc_cpu_active_lanes(int site);
void cc_cpu_pause();
unsigned short cc_cpu_to_half(double);
float cc_cpu_from_half(unsigned short);
}

#ifndef CC_CPU_RUNTIME
extern "C" int printf(const char*, ...) __asm__("cc_cpu_printf");  // where a launch can be stopped
#define threadIdx (cc_cpu->thread)
#define blockIdx (cc_cpu->block)
#define blockDim (cc_cpu->block_size)
#define gridDim (cc_cpu->grid_size)
#define warpSize 32
typedef long cc_cpu_jump[64];  // room for a jmp_buf
extern "C" __attribute__((returns_twice)) int _setjmp(long*);
extern "C" __attribute__((noreturn)) void _longjmp(long*, int);
#define cc_laneid() ((int)cc_cpu->lane)
#define cc_shared(T, name, count, alignment, offset) T* name = (T*)(cc_cpu->shared + offset)
#define cc_declare_dynamic_shared(alignment)
#define cc_dynamic_shared (cc_cpu->dynamic)
#define cc_dynamic_shared_bytes() ((int)cc_cpu->dynamic_bytes)
#define cc_grid_sync(raised) cc_cpu_grid_barrier()

template <class T> T cc_cpu_saturate(double x) {
  const bool is_signed = T(-1) < 0;
  const T most = ~0ULL >> (64 - 8 * sizeof(T) + is_signed), least = ~most;
  return x >= most ? most : x <= least ? least : x == x ? T(x) : 0;
}
#define cc_to_integer(T, x) cc_cpu_saturate<T>(x)

#define __threadfence() cc_cpu_pause()
#define __threadfence_block() cc_cpu_pause()
#define __threadfence_system() cc_cpu_pause()
#define __nanosleep(ns) ((void)(ns), cc_cpu_pause())
#define __activemask() cc_cpu_active_lanes(__COUNTER__)
inline int __syncthreads_count(int predicate) { return cc_cpu_barrier(predicate); }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return !__syncthreads_or(!predicate); }
inline void __syncthreads() { __syncthreads_count(0); }
inline void __syncwarp(unsigned mask = ~0U) { cc_cpu_warp(mask, 0); }

template <class T> T cc_cpu_shuffle(unsigned mask, T value, unsigned lane) {
  cc_cpu_word word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  const cc_cpu_exchange* all = cc_cpu_warp(mask, word);
  if (lane < 32 && all->lanes >> lane & 1) __builtin_memcpy(&value, all->values + lane, sizeof value);
  return value;
}
#define __shfl_sync(mask, value, source) cc_cpu_shuffle(mask, value, (source) & 31)
#define __shfl_up_sync(mask, value, delta) cc_cpu_shuffle(mask, value, cc_cpu->lane - ((delta) & 31))
#define __shfl_down_sync(mask, value, delta) cc_cpu_shuffle(mask, value, cc_cpu->lane + ((delta) & 31))
#define __shfl_xor_sync(mask, value, bits) cc_cpu_shuffle(mask, value, cc_cpu->lane ^ ((bits) & 31))

// Returns the lanes that brought `wanted`, and says whether that is all of them.
inline unsigned cc_cpu_match(unsigned mask, cc_cpu_word value, cc_cpu_word wanted, int* all) {
  const cc_cpu_exchange* found = cc_cpu_warp(mask, value);
  unsigned lanes = 0;
  for (int lane = 0; lane < 32; lane++) lanes |= unsigned(found->values[lane] == wanted) << lane;
  *all = (lanes & found->lanes) == found->lanes;
  return lanes & found->lanes;
}
inline unsigned __ballot_sync(unsigned mask, int p) { int all; return cc_cpu_match(mask, !!p, 1, &all); }
inline int __any_sync(unsigned mask, int p) { return __ballot_sync(mask, p) != 0; }
inline int __all_sync(unsigned mask, int p) { return !__any_sync(mask, !p); }
inline int __uni_sync(unsigned mask, int p) { int all; cc_cpu_match(mask, !!p, !!p, &all); return all; }
inline unsigned __match_any_sync(unsigned mask, cc_cpu_word x) { int all; return cc_cpu_match(mask, x, x, &all); }
inline unsigned __match_all_sync(unsigned mask, cc_cpu_word x, int* all) {
  unsigned lanes = cc_cpu_match(mask, x, x, all);
  return *all ? lanes : 0;
}

// A thread may spin on an atomic while it waits for another, so each one offers to give way.
#define CC_CPU_ATOMIC(name, next) \
  template <class T, class V> T name(T* place, V value) { \
    cc_cpu_pause(); \
    T old = *place, x = value; \
    *place = next; \
    return old; \
  }
CC_CPU_ATOMIC(atomicAdd, old + x)
CC_CPU_ATOMIC(atomicSub, old - x)
CC_CPU_ATOMIC(atomicAnd, old & x)
CC_CPU_ATOMIC(atomicOr, old | x)
CC_CPU_ATOMIC(atomicXor, old ^ x)
CC_CPU_ATOMIC(atomicExch, x)
CC_CPU_ATOMIC(atomicMin, x < old ? x : old)
CC_CPU_ATOMIC(atomicMax, x > old ? x : old)
CC_CPU_ATOMIC(atomicInc, old >= x ? 0 : old + 1)
CC_CPU_ATOMIC(atomicDec, old == 0 || old > x ? x : old - 1)
template <class T, class U, class V> T atomicCAS(T* place, U expected, V value) {
  cc_cpu_pause();
  T old = *place;
  if (old == (T)expected) *place = value;
  return old;
}

template <class T> T __ldg(const T* place) { return *place; }
template <class T> T __ldcv(const T* place) { cc_cpu_pause(); return *place; }
template <class T> void __stwb(T* place, T value) { *place = value; }
#define __ldca __ldg
#define __ldcg __ldcv
#define __ldcs __ldg
#define __ldlu __ldg
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb

#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(cc_cpu_word x) { return x ? __builtin_clzll(x) : 64; }
inline cc_cpu_word __brevll(cc_cpu_word x) {
  cc_cpu_word reversed = 0;
  for (int bit = 0; bit < 64; bit++) reversed |= (x >> bit & 1) << (63 - bit);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline cc_cpu_word __umul64hi(cc_cpu_word a, cc_cpu_word b) { return (unsigned __int128)a * b >> 64; }

#define CC_CPU_MATH1(name) \
  extern "C" double name(double) noexcept; \
  extern "C" float name##f(float) noexcept; \
  inline float name(float x) { return name##f(x); }
#define CC_CPU_MATH2(name) \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept; \
  inline float name(float x, float y) { return name##f(x, y); }
CC_CPU_MATH1(sin) CC_CPU_MATH1(cos) CC_CPU_MATH1(tan) CC_CPU_MATH1(asin) CC_CPU_MATH1(acos)
CC_CPU_MATH1(atan) CC_CPU_MATH1(sinh) CC_CPU_MATH1(cosh) CC_CPU_MATH1(tanh) CC_CPU_MATH1(asinh)
CC_CPU_MATH1(acosh) CC_CPU_MATH1(atanh) CC_CPU_MATH1(exp) CC_CPU_MATH1(exp2) CC_CPU_MATH1(exp10)
CC_CPU_MATH1(expm1) CC_CPU_MATH1(log) CC_CPU_MATH1(log2) CC_CPU_MATH1(log10) CC_CPU_MATH1(log1p)
CC_CPU_MATH1(logb) CC_CPU_MATH1(sqrt) CC_CPU_MATH1(cbrt) CC_CPU_MATH1(fabs) CC_CPU_MATH1(floor)
CC_CPU_MATH1(ceil) CC_CPU_MATH1(trunc) CC_CPU_MATH1(rint) CC_CPU_MATH1(round) CC_CPU_MATH1(nearbyint)
CC_CPU_MATH1(erf) CC_CPU_MATH1(erfc) CC_CPU_MATH1(tgamma) CC_CPU_MATH1(lgamma)
CC_CPU_MATH1(j0) CC_CPU_MATH1(j1) CC_CPU_MATH1(y0) CC_CPU_MATH1(y1)
CC_CPU_MATH2(pow) CC_CPU_MATH2(atan2) CC_CPU_MATH2(hypot) CC_CPU_MATH2(copysign) CC_CPU_MATH2(fmod)
CC_CPU_MATH2(remainder) CC_CPU_MATH2(nextafter) CC_CPU_MATH2(fmin) CC_CPU_MATH2(fmax) CC_CPU_MATH2(fdim)
#define CC_CPU_MATH(T, f) \
  extern "C" T fma##f(T, T, T) noexcept; \
  extern "C" T ldexp##f(T, int) noexcept; \
  extern "C" T frexp##f(T, int*) noexcept; \
  extern "C" T modf##f(T, T*) noexcept; \
  extern "C" void sincos##f(T, T*, T*) noexcept; \
  inline T rsqrt##f(T x) { return 1 / sqrt(x); }
CC_CPU_MATH(double, ) CC_CPU_MATH(float, f)
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __fdividef(x, y) ((x) / (y))
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return b > a ? b : a; }

// Stands for whichever parameter lies at this place in the parameter block.
struct cc_cpu_parameter {
  const char* place;
  template <class T> operator T() const { T value; __builtin_memcpy(&value, place, sizeof value); return value; }
};
#endif
