// Memory pools. Those that the driver owns have small addresses, and are not counted as live.
#include <array>

#include "fake.h"

static auto& grants = *new std::map<std::pair<CUmemoryPool, int>, CUmemAccess_flags>;

static CUmemoryPool own_pool(int place) { return CUmemoryPool(uintptr_t(place - MANAGED + 1)); }
static int place_of(CUmemoryPool pool) {
  return pool < own_pool(DEVICES) ? int(uintptr_t(pool)) + MANAGED - 1 : find(pool, "pool").value;
}
static int place_for(const CUmemLocation& at, CUmemAllocationType kind) {
  return kind != CU_MEM_ALLOCATION_TYPE_PINNED ? MANAGED : at.type == CU_MEM_LOCATION_TYPE_DEVICE ? at.id : PINNED;
}

FAKE(cuDeviceGetMemPool, (CUmemoryPool* pool, int device)) { return *pool = own_pool(device), OK; }
FAKE(cuMemGetMemPool, (CUmemoryPool* pool, CUmemLocation* at, CUmemAllocationType kind)) {
  return *pool = own_pool(place_for(*at, kind)), OK;
}
FAKE(cuMemPoolCreate, (void** pool, const CUmemPoolProps* wanted)) {
  bool is_new = wanted->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || wanted->location.type == CU_MEM_LOCATION_TYPE_HOST;
  if (is_new && driver_version() < 13000) return CUDA_ERROR_INVALID_VALUE;
  return *pool = make("pool", 1, place_for(wanted->location, wanted->allocType)), OK;
}
RELEASE(cuMemPoolDestroy, (CUmemoryPool pool)) {
  for (int device = 0; device < DEVICES; ++device) grants.erase({pool, device});
  return drop(pool, "pool");
}
FAKE(cuMemAllocFromPoolAsync, (CUdeviceptr* out, size_t size, CUmemoryPool pool, CUstream stream)) {
  return context_of(stream), allocate(out, size, place_of(pool));
}

FAKE(cuMemPoolGetAttribute, (CUmemoryPool pool, int, uint64_t* value)) { return place_of(pool), *value = 0, OK; }
FAKE(cuMemPoolSetAttribute, (CUmemoryPool pool)) { return place_of(pool), OK; }
FAKE(cuMemPoolTrimTo, (CUmemoryPool pool)) { return place_of(pool), OK; }
FAKE(cuMemPoolGetAccess, (CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* at)) {
  return place_of(pool), *flags = grants[{pool, at->id}], OK;
}
FAKE(cuMemPoolSetAccess, (CUmemoryPool pool, const CUmemAccessDesc* list, size_t count)) {
  for (size_t i = 0; i < count; ++i) grants[{pool, list[i].location.id}] = list[i].flags;
  return place_of(pool), OK;
}

FAKE(cuMemPoolExportToShareableHandle, (int* file, CUmemoryPool pool)) { return share(file, place_of(pool)); }
FAKE(cuMemPoolImportFromShareableHandle, (void** pool, int file)) {
  int place;
  return read_shared(file, place) ? (*pool = make("pool", 1, place), OK) : CUDA_ERROR_INVALID_VALUE;
}
FAKE(cuMemPoolExportPointer, (std::array<size_t, 8>* name, void* address)) {
  return *name = {find(address, "memory").size, size_t(address)}, OK;
}
FAKE(cuMemPoolImportPointer, (CUdeviceptr* out, CUmemoryPool pool, size_t* name)) {
  return allocate(out, *name, place_of(pool));
}
