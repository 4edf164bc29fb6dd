// Memory, all of it on the host. A resource's value is its device, or -1 if it is pinned.
#include <algorithm>
#include <cstring>

#include "fake.h"

static CUresult allocate(void* out, size_t size, int device) {
  if (size > 1 << 30) return CUDA_ERROR_OUT_OF_MEMORY;
  return *(void**)out = make("memory", size, device), OK;
}

static Resource* containing(CUdeviceptr address) {
  auto next = resources().upper_bound((void*)address);
  if (next == resources().begin()) return nullptr;
  auto& [start, found] = *--next;
  return found.kind == "memory" && address < CUdeviceptr(start) + found.size ? &found : nullptr;
}

FAKE(cuDeviceGetMemPool, (CUmemoryPool* pool, int d)) { return *pool = CUmemoryPool(uintptr_t(d + 1)), OK; }
FAKE(cuMemPoolGetAttribute, (CUmemoryPool, CUmemPool_attribute, uint64_t* value)) { return *value = 0, OK; }
FAKE(cuMemPoolSetAttribute, (CUmemoryPool, CUmemPool_attribute, void*)) { return OK; }
FAKE(cuMemGetInfo, (size_t* available, size_t* total)) { return *available = *total = 1 << 30, OK; }

FAKE(cuMemAllocFromPoolAsync, (CUdeviceptr* out, size_t size, CUmemoryPool pool, CUstream)) {
  return allocate(out, size, int(uintptr_t(pool)) - 1);
}
FAKE(cuMemAlloc, (CUdeviceptr* out, size_t size)) { return allocate(out, size, device_of(current())); }
FAKE(cuMemAllocHost, (void** out, size_t size)) { return allocate(out, size, -1); }
FAKE(cuMemAllocManaged, (void** out, size_t size, unsigned)) { return allocate(out, size, -1); }
RELEASE(cuMemFree, (void* address)) { return drop(address, "memory"); }
RELEASE(cuMemFreeHost, (void* address)) { return drop(address, "memory"); }
RELEASE(cuMemFreeAsync, (void* address, CUstream stream)) {
  if (uintptr_t(stream) > 2) find(stream, "stream");
  return drop(address, "memory");
}

static auto& registered = *new std::map<void*, void*>;
FAKE(cuMemHostRegister, (void* address, size_t, unsigned)) { return registered[address] = make("registration"), OK; }
RELEASE(cuMemHostUnregister, (void* address)) { return drop(registered[address], "registration"); }
FAKE(cuMemHostGetDevicePointer, (void** out, void* address, unsigned)) { return *out = address, OK; }

FAKE(cuMemcpyAsync, (void* to, void* from, size_t size, CUstream)) { return memmove(to, from, size), OK; }
FAKE(cuMemsetD8Async, (uint8_t* to, uint8_t v, size_t n, CUstream)) { return std::fill_n(to, n, v), OK; }
FAKE(cuMemsetD16Async, (uint16_t* to, uint16_t v, size_t n, CUstream)) { return std::fill_n(to, n, v), OK; }
FAKE(cuMemsetD32Async, (uint32_t* to, uint32_t v, size_t n, CUstream)) { return std::fill_n(to, n, v), OK; }

FAKE(cuPointerGetAttribute, (CUdeviceptr* out, CUpointer_attribute, CUdeviceptr address)) {
  Resource* memory = containing(address);
  bool reachable = memory && (memory->value < 0 || memory->value == device_of(current()));
  return *out = address, reachable ? OK : CUDA_ERROR_INVALID_VALUE;
}

FAKE(cuPointerGetAttributes, (unsigned count, CUpointer_attribute* wanted, int** out, CUdeviceptr address)) {
  Resource* memory = containing(address);
  for (unsigned i = 0; i < count; ++i) {
    if (wanted[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *out[i] = !memory ? 0 : memory->value < 0 ? 1 : 2;
    if (wanted[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *out[i] = memory ? std::max(memory->value, 0L) : -2;
    if (wanted[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) *(bool*)out[i] = false;
  }
  return OK;
}
