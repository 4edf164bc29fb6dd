// Access to pools, and virtual memory whose addresses hold nothing.
#include "fake.h"

static auto& access = *new std::map<std::pair<CUmemoryPool, int>, CUmemAccess_flags>;
static auto& mappings = *new std::map<CUdeviceptr, void*>;

FAKE(cuMemPoolTrimTo, (CUmemoryPool, size_t)) { return OK; }
FAKE(cuMemPoolGetAccess, (CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* at)) {
  return *flags = access[{pool, at->id}], OK;
}
FAKE(cuMemPoolSetAccess, (CUmemoryPool pool, const CUmemAccessDesc* list, size_t count)) {
  for (size_t i = 0; i < count; ++i) access[{pool, list[i].location.id}] = list[i].flags;
  return OK;
}

FAKE(cuMemGetAllocationGranularity, (size_t* unit, const CUmemAllocationProp*, int)) { return *unit = 4096, OK; }
FAKE(cuMemCreate, (void** out, size_t, const CUmemAllocationProp*)) { return *out = make("physical"), OK; }
RELEASE(cuMemRelease, (void* physical)) { return drop(physical, "physical"); }
FAKE(cuMemAddressReserve, (void** out, size_t size)) { return *out = make("addresses", size), OK; }
RELEASE(cuMemAddressFree, (void* address, size_t)) { return drop(address, "addresses"); }
FAKE(cuMemMap, (CUdeviceptr address, size_t, size_t, void* physical)) {
  return find(physical, "physical"), mappings[address] = make("mapping"), OK;
}
RELEASE(cuMemUnmap, (CUdeviceptr address, size_t)) { return drop(mappings[address], "mapping"); }

// A mapping's value has the access flags of each device in a byte.
FAKE(cuMemSetAccess, (CUdeviceptr address, size_t, const CUmemAccessDesc* list, size_t count)) {
  for (size_t i = 0; i < count; ++i)
    find(mappings[address], "mapping").value |= list[i].flags << 8 * list[i].location.id;
  return OK;
}
FAKE(cuMemGetAccess, (unsigned long long* flags, const CUmemLocation* at, CUdeviceptr address)) {
  return *flags = find(mappings[address], "mapping").value >> 8 * at->id & 0xff, OK;
}
