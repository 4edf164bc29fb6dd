// Virtual memory, whose addresses hold nothing.
#include "fake.h"

static auto& mappings = *new std::map<CUdeviceptr, void*>;
static CUmemAllocationProp& properties_of(void* physical) { return details<CUmemAllocationProp>(physical, "physical"); }

FAKE(cuMemGetAllocationGranularity, (size_t* unit, const CUmemAllocationProp*, int)) { return *unit = 4096, OK; }
FAKE(cuMemCreate, (void** out, size_t size, const CUmemAllocationProp* properties)) {
  if (size > CAPACITY) return CUDA_ERROR_OUT_OF_MEMORY;
  return properties_of(*out = make("physical")) = *properties, OK;
}
FAKE(cuMemGetAllocationPropertiesFromHandle, (CUmemAllocationProp* properties, void* physical)) {
  return *properties = properties_of(physical), OK;
}
FAKE(cuMemExportToShareableHandle, (int* file, void* physical)) { return share(file, properties_of(physical)); }
FAKE(cuMemImportFromShareableHandle, (void** out, int file)) {
  CUmemAllocationProp properties;
  return read_shared(file, properties) ? fake_cuMemCreate(out, 1, &properties) : CUDA_ERROR_INVALID_VALUE;
}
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
