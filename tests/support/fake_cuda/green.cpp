// Green contexts. Each device has 64 multiprocessors, which split in eights.
#include <algorithm>

#include "fake.h"

constexpr unsigned MULTIPROCESSORS = 64, GROUP = 8;

// A green context's address lies after its device's primary one, and is never given again.
static auto& greens = *new std::map<CUcontext, CUgreenCtx>;
void check_context(CUcontext context) {
  if (greens.count(context)) find(greens[context], "green-context");
}

static CUresult describe(CUdevResource* resource, unsigned count) {
  *resource = {CU_DEV_RESOURCE_TYPE_SM};
  resource->sm.smCount = count;
  // minSmPartitionSize and smCoscheduledAlignment follow, which CUDA 12's headers lack.
  if (driver_version() >= 13000) std::fill_n(&resource->sm.smCount + 1, 2, GROUP);
  return OK;
}
FAKE(cuDeviceGetDevResource, (int, CUdevResource* resource)) { return describe(resource, MULTIPROCESSORS); }
FAKE(cuCtxGetDevResource, (CUcontext, CUdevResource* resource)) { return describe(resource, MULTIPROCESSORS); }
FAKE(cuGreenCtxGetDevResource, (CUgreenCtx green, CUdevResource* resource)) {
  return describe(resource, find(green, "green-context").size);
}
FAKE(cuDevSmResourceSplitByCount,
     (CUdevResource* parts, unsigned* count, CUdevResource* whole, CUdevResource* rest, unsigned, unsigned least)) {
  unsigned size = (least + GROUP - 1) / GROUP * GROUP;
  *count = std::min(*count, whole->sm.smCount / size);
  for (unsigned i = 0; i < *count; ++i) describe(parts + i, size);
  return describe(rest, whole->sm.smCount - *count * size);
}
FAKE(cuDevResourceGenerateDesc, (uintptr_t* description, CUdevResource* resources, unsigned count)) {
  for (*description = 0; count; --count) *description += resources++->sm.smCount;
  return OK;
}

FAKE(cuGreenCtxCreate, (CUgreenCtx* green, uintptr_t description, int device)) {
  uintptr_t context = uintptr_t(primary_context(device)) + greens.size() + 1;
  return greens[CUcontext(context)] = *green = CUgreenCtx(make("green-context", description, context)), OK;
}
FAKE(cuCtxFromGreenCtx, (CUcontext* context, CUgreenCtx green)) {
  return *context = CUcontext(find(green, "green-context").value), OK;
}
RELEASE(cuGreenCtxDestroy, (CUgreenCtx green)) { return drop(green, "green-context"); }
FAKE(cuStreamGetGreenCtx, (CUstream stream, CUgreenCtx* green)) {
  auto found = greens.find(context_of(stream));
  return *green = found == greens.end() ? nullptr : found->second, usable(stream);
}
