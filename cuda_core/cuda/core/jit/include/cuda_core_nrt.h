// Arrays that cross between kernels written in Python and linked CUDA C++.
//
// An array argument is borrowed for the call. An array result is owned: return what empty() gave,
// or retain() an argument before returning it or a view of it. An array stays in its thread.
#pragma once

struct cc_owner { unsigned references, counted; unsigned long long units; };
extern "C" __device__ cc_owner* cc_nrt_allocate(long long bytes);
extern "C" __device__ void cc_nrt_free(cc_owner* owner);

namespace cuda_core {

template <class T, int N> struct array {
  T* data;
  cc_owner* owner;  // null unless it was allocated in device code
  long long shape[N ? N : 1];
  long long strides[N ? N : 1];  // in bytes

  template <class... Index> __device__ T& operator()(Index... index) const {
    static_assert(sizeof...(Index) == N, "an element needs one index for each axis");
    long long offset = 0;
    int axis = 0;
    ((offset += index * strides[axis++]), ...);
    return *(T*)((char*)data + offset);
  }
};

// Allocates a C-contiguous array. If that fails its data is null, and returning it to Python
// raises MemoryError.
template <class T, class... Extent> __device__ array<T, sizeof...(Extent)> empty(Extent... extent) {
  array<T, sizeof...(Extent)> made = {nullptr, nullptr, {(long long)extent...}, {}};
  long long bytes = sizeof(T);
  for (int axis = (int)sizeof...(Extent) - 1; axis >= 0; axis--) {
    long long count = made.shape[axis];
    if (count < 0 || __umul64hi(bytes, count) || (unsigned long long)bytes * count >> 63) return made;
    made.strides[axis] = bytes;
    bytes *= count;
  }
  made.owner = cc_nrt_allocate(bytes);
  if (made.owner) made.data = (T*)(made.owner + 1);
  return made;
}

template <class T, int N> __device__ array<T, N> retain(array<T, N> a) {
  if (a.owner) a.owner->references++;
  return a;
}

template <class T, int N> __device__ void release(array<T, N> a) {
  if (a.owner && !--a.owner->references) cc_nrt_free(a.owner);
}

}  // namespace cuda_core
