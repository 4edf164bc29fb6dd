// Memory, all of it on the host.
#include <algorithm>
#include <cstring>

#include "fake.h"

CUresult allocate(void* out, size_t size, int place) {
  if (size > CAPACITY) return CUDA_ERROR_OUT_OF_MEMORY;
  return *(void**)out = make("memory", size, place), OK;
}

static Resource* containing(CUdeviceptr address) {
  auto next = resources().upper_bound((void*)address);
  if (next == resources().begin()) return nullptr;
  auto& [start, found] = *--next;
  return found.kind == "memory" && address < CUdeviceptr(start) + found.size ? &found : nullptr;
}

FAKE(cuMemGetInfo, (size_t* available, size_t* total)) { return *available = *total = CAPACITY, OK; }

FAKE(cuMemAllocAsync, (CUdeviceptr* out, size_t size, CUstream stream)) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  node.alloc.bytesize = size;
  if (size <= CAPACITY && captured(stream, node)) return *out = node.alloc.dptr, OK;
  return allocate(out, size, device_of(context_of(stream)));
}
FAKE(cuMemAlloc, (CUdeviceptr* out, size_t size)) { return allocate(out, size, device_of(current())); }
FAKE(cuMemAllocHost, (void** out, size_t size)) { return allocate(out, size, PINNED); }
FAKE(cuMemAllocManaged, (void** out, size_t size, unsigned)) { return allocate(out, size, MANAGED); }
RELEASE(cuMemFree, (void* address)) { return drop(address, "memory"); }
RELEASE(cuMemFreeHost, (void* address)) { return drop(address, "memory"); }
RELEASE(cuMemFreeAsync, (void* address, CUstream stream)) {
  context_of(stream);
  if (!is_graph_address(address)) return drop(address, "memory");
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_MEM_FREE};
  node.free.dptr = CUdeviceptr(address);
  return captured(stream, node) ? OK : CUDA_ERROR_INVALID_VALUE;
}

FAKE(cuMemGetAddressRange, (CUdeviceptr* start, size_t* size, CUdeviceptr address)) {
  if (!containing(address)) return CUDA_ERROR_INVALID_VALUE;
  *start = CUdeviceptr((--resources().upper_bound((void*)address))->first);
  return *size = containing(address)->size, OK;
}
// A handle holds the address, so it opens only in this process.
static auto& mappings = *new std::multimap<void*, void*>;
FAKE(cuIpcGetMemHandle, (void** handle, void* address)) { return find(address, "memory"), *handle = address, OK; }
FAKE(cuIpcOpenMemHandle, (void** address, CUipcMemHandle handle, unsigned)) {
  memcpy(address, &handle, sizeof *address);
  return mappings.emplace(*address, make("mapping")), OK;
}
RELEASE(cuIpcCloseMemHandle, (void* address)) { return drop(mappings.extract(address).mapped(), "mapping"); }

static auto& registered = *new std::map<void*, void*>;
FAKE(cuMemHostRegister, (void* address, size_t, unsigned)) { return registered[address] = make("registration"), OK; }
RELEASE(cuMemHostUnregister, (void* address)) { return drop(registered[address], "registration"); }
FAKE(cuMemHostGetDevicePointer, (void** out, void* address, unsigned)) { return *out = address, OK; }

FAKE(cuMemcpyAsync, (void* to, void* from, size_t size, CUstream stream)) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_MEMCPY};
  CUDA_MEMCPY3D& copy = node.memcpy.copyParams = {};
  copy.dstDevice = CUdeviceptr(to), copy.srcDevice = CUdeviceptr(from), copy.WidthInBytes = size;
  if (!captured(stream, node)) memmove(to, from, size);
  return OK;
}
FAKE(cuMemcpyBatchAsync, (void** to, void** from, size_t* sizes, size_t count)) {
  for (size_t i = 0; i < count; ++i) memmove(to[i], from[i], sizes[i]);
  return OK;
}

template <class T>
static CUresult fill(T* to, T value, size_t count, CUstream stream) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_MEMSET};
  node.memset = {CUdeviceptr(to), 0, value, sizeof value, count, 1};
  if (!captured(stream, node)) std::fill_n(to, count, value);
  return OK;
}
FAKE(cuMemsetD8Async, (uint8_t* to, uint8_t v, size_t n, CUstream s)) { return fill(to, v, n, s); }
FAKE(cuMemsetD16Async, (uint16_t* to, uint16_t v, size_t n, CUstream s)) { return fill(to, v, n, s); }
FAKE(cuMemsetD32Async, (uint32_t* to, uint32_t v, size_t n, CUstream s)) { return fill(to, v, n, s); }

// Managed memory takes any advice, and remembers none.
FAKE(cuMemAdvise, ()) { return OK; }
FAKE(cuMemPrefetchAsync, ()) { return OK; }
FAKE(cuMemPrefetchBatchAsync, ()) { return OK; }
FAKE(cuMemDiscardBatchAsync, ()) { return OK; }
FAKE(cuMemDiscardAndPrefetchBatchAsync, ()) { return OK; }
FAKE(cuMemRangeGetAttribute, ()) { return OK; }

// The map holds what it was given: the address, eight bytes of modes, the box, extents and strides.
FAKE(cuTensorMapEncodeTiled, (char* map, int type, unsigned rank, void* address, const uint64_t* extents, const uint64_t* strides,
                              const unsigned* box, const unsigned* skips, int interleave, int swizzle, int promotion, int fill)) {
  if (uintptr_t(map) % 64 || uintptr_t(address) % 16) return CUDA_ERROR_INVALID_VALUE;
  const char modes[8] = {char(type), char(rank), char(*skips), char(interleave), char(swizzle), char(promotion), char(fill)};
  memset(map, 0, 128), memcpy(map, &address, 8), memcpy(map + 8, modes, 8), memcpy(map + 16, box, 4 * rank);
  memcpy(map + 40, extents, 8 * rank), memcpy(map + 80, strides, 8 * (rank - 1));
  return OK;
}
FAKE(cuTensorMapReplaceAddress, ()) { return OK; }

FAKE(cuPointerGetAttribute, (CUdeviceptr* out, CUpointer_attribute attribute, CUdeviceptr address)) {
  Resource* memory = containing(address);
  if (memory && attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE) return *out = memory->size, OK;
  bool reachable = memory && (memory->value < 0 || memory->value == device_of(current()));
  return *out = address, reachable ? OK : CUDA_ERROR_INVALID_VALUE;
}

FAKE(cuPointerGetAttributes, (unsigned count, CUpointer_attribute* wanted, int** out, CUdeviceptr address)) {
  Resource* memory = containing(address);
  for (unsigned i = 0; i < count; ++i) {
    if (wanted[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *out[i] = !memory ? 0 : memory->value == PINNED ? 1 : 2;
    if (wanted[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *out[i] = memory ? std::max(memory->value, 0L) : -2;
    if (wanted[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) *(bool*)out[i] = memory && memory->value == MANAGED;
  }
  return OK;
}
