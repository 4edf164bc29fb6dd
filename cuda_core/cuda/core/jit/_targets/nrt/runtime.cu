// The allocator behind arrays that are made in device code.
//
// The heap is a row of 64-byte units with one bit each. A block of up to 64 units lies within one
// word of the bitmap: one atomicOr takes it and one atomicAnd frees it. A larger block takes whole
// words. No thread ever waits for another, so divergent warps and concurrent kernels cannot hang.
//
// A thread looks first where it would be if every thread that the GPU can hold took a block of
// this size, in order. Threads then seldom meet, and small blocks stay at the low end of the heap.

// The compiler's prelude is put before this file. A cc_owner comes just before its array's bytes.

typedef u64 Word;

namespace {

const Word UNIT = 64, ALL = ~0ULL, NOWHERE = ~0ULL;
const unsigned ORDERED_TRIES = 8, TRIES = 40;

// The host writes this header, and heap.py knows its layout. The bitmap follows it.
struct Heap {
  Word words, threads;
  char* units;
  Word allocations, frees;
  Word live, padding[2];  // Only the CPU target counts the live arrays.
  __device__ Word* bitmap() { return (Word*)(this + 1); }
};

// The heap's address, plus 1 if allocations are to be counted.
__device__ Word handle;

__device__ inline Heap* heap() { return (Heap*)(handle & ~1ULL); }
__device__ inline Word low_bits(Word count) { return ALL >> (64 - count); }

// A number that no other running thread is likely to have. Only speed depends on that.
__device__ inline unsigned seat() {
#ifdef CC_CPU
  return threadIdx.x;
#else
  unsigned sm, warps, warp, lane;
  asm volatile("mov.u32 %0, %%smid; mov.u32 %1, %%nwarpid; mov.u32 %2, %%warpid; mov.u32 %3, %%laneid;"
               : "=r"(sm), "=r"(warps), "=r"(warp), "=r"(lane));
  return (sm * warps + warp) * 32 + lane;
#endif
}

// Takes `mask` in `count` words from `first`. Returns how many were free; if not all, it keeps none.
__device__ inline unsigned take(Word* first, unsigned count, Word mask) {
  unsigned taken = 0;
  Word old = 0;
#pragma unroll 1
  for (; taken < count; taken++) {
    if ((old = atomicOr(first + taken, mask)) & mask) break;
  }
  if (taken == count) return count;
  if (mask & ~old) atomicAnd(first + taken, ~(mask & ~old));
#pragma unroll 1
  for (unsigned i = 0; i < taken; i++) atomicAnd(first + i, ~mask);
  return taken;
}

// Returns the first unit of a free block, which is now taken.
__device__ inline Word find(Heap* h, unsigned count, unsigned width) {
  unsigned words = h->words, in_word = 64 / width, places = words / count * in_word, place = seat();
  unsigned word = 0, bit = 0;
  // After some tries at likely places, it goes through the whole heap, and then gives up.
#pragma unroll 1
  for (unsigned tries = 0;; tries += tries < TRIES) {
    if (tries < TRIES) {
      word = place % places / in_word * count, bit = place % places % in_word * width;
      place = tries < ORDERED_TRIES ? place + (unsigned)h->threads : place * 2654435761U + 40503U;
    } else if (word > words - count) {
      return NOWHERE;
    } else {
      Word starts = ~*(volatile Word*)(h->bitmap() + word);
#pragma unroll 1
      for (unsigned run = 1, step; run < width && starts; run += step) {
        step = min(run, width - run);
        starts &= starts >> step;
      }
      if (!starts) { word++; continue; }
      bit = __ffsll(starts) - 1;
    }
    unsigned found = take(h->bitmap() + word, count, low_bits(width) << bit);
    if (found == count) return (Word)word * 64 + bit;
    word = tries + 1 == TRIES ? 0 : word + found;
  }
}

}  // namespace

#ifdef __SANITIZE_ADDRESS__  // it can only watch its own allocator
extern "C" void* malloc(unsigned long);
extern "C" void free(void*);
#endif

extern "C" __device__ void cc_nrt_raise(cc_errors errors, u32 site, u64 a, u64 b, u64 c, u64 d) {
  cc_raise(errors, site, a, b, c, d);
}

extern "C" __device__ void cc_nrt_attach(Word given) {
  if (handle != given) handle = given;
}

extern "C" __device__ __noinline__ cc_owner* cc_nrt_allocate(long long bytes) {
  Heap* h = heap();
  Word units = ((Word)bytes + sizeof(cc_owner) + UNIT - 1) / UNIT, count = (units + 63) / 64;
  if (!h || bytes < 0 || count > h->words) return nullptr;
#ifdef __SANITIZE_ADDRESS__
  cc_owner* owner = (cc_owner*)malloc(sizeof(cc_owner) + bytes);
#else
  Word first = find(h, count, units < 64 ? units : 64);
  if (first == NOWHERE) return nullptr;
  cc_owner* owner = (cc_owner*)(h->units + first * UNIT);
#endif
  unsigned counted = handle & 1;
  *owner = {1, counted, units};
  if (counted) atomicAdd(&h->allocations, 1ULL);
  return owner;
}

extern "C" __device__ __noinline__ void cc_nrt_free(cc_owner* owner) {
  Heap* h = heap();
  if (owner->counted) atomicAdd(&h->frees, 1ULL);
#ifdef __SANITIZE_ADDRESS__
  free(owner);
#else
  Word units = owner->units, first = ((char*)owner - h->units) / UNIT;
  Word mask = low_bits(units < 64 ? units : 64) << first % 64;
  __threadfence();  // this thread's writes must land before the next owner's
#pragma unroll 1
  for (Word i = 0; i < (units + 63) / 64; i++) atomicAnd(h->bitmap() + first / 64 + i, ~mask);
#endif
}
