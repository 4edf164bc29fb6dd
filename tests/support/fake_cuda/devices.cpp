// Devices, contexts, streams and events. All work is done as soon as it is queued.
#include <cstdio>
#include <cstring>

#include "fake.h"

static thread_local std::vector<CUcontext> stack;
static thread_local int pushed;
static thread_local CUstreamCaptureMode mode;
static bool active[DEVICES];
CUcontext current() { return stack.empty() ? nullptr : stack.back(); }
static CUresult in_context() { return current() ? OK : CUDA_ERROR_INVALID_CONTEXT; }
static bool is_default(CUstream stream) { return uintptr_t(stream) <= 2; }

CUcontext context_of(CUstream stream) {
  CUcontext context = is_default(stream) ? current() : find(stream, "stream").context;
  return check_context(context), context;
}
CUresult usable(CUstream stream) { return context_of(stream) ? OK : CUDA_ERROR_INVALID_CONTEXT; }
static CUresult wait_for(CUstream stream) { return usable(stream) ? usable(stream) : spoil_capture(stream); }

FAKE(cuInit, (unsigned)) { return OK; }
FAKE(cuDriverGetVersion, (int* version)) { return *version = driver_version(), OK; }
FAKE(cuGetErrorString, (CUresult, const char** text)) { return *text = "faked", OK; }
FAKE(cuDeviceGetCount, (int* count)) { return *count = DEVICES, OK; }
FAKE(cuDeviceGet, (int* device, int ordinal)) { return *device = ordinal, OK; }
FAKE(cuDeviceGetName, (char* name, int size, int d)) { return snprintf(name, size, "Fake %d", d), OK; }
FAKE(cuDeviceGetPCIBusId, (char* id, int size, int d)) { return snprintf(id, size, "0000:0%d:00.0", d), OK; }
FAKE(cuDeviceGetUuid, (CUuuid* uuid, int d)) { return memset(uuid, d + 1, sizeof *uuid), OK; }
FAKE(cuDeviceTotalMem, (size_t* bytes, int)) { return *bytes = CAPACITY, OK; }
FAKE(cuDeviceCanAccessPeer, (int* can, int a, int b)) { return *can = a != b, OK; }

// CU_DEVICE_ATTRIBUTE_MAX of the driver's release.
static int attribute_count() {
  int version = driver_version();
  return version < 12080 ? 136 : version < 12090 ? 141 : version < 13000 ? 144 : INT32_MAX;
}
FAKE(cuDeviceGetAttribute, (int* value, CUdevice_attribute attribute, int device)) {
  if (attribute >= attribute_count()) return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return *value = 9 - device, OK;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return *value = 0, OK;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return *value = device == 0, OK;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return *value = 232448, OK;
    case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES: return *value = 1, OK;
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID: return *value = 0, OK;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES: return *value = 0, OK;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return *value = 32, OK;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: return *value = 256, OK;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return *value = 32, OK;
    default: return *value = 1024, OK;
  }
}

FAKE(cuDevicePrimaryCtxRetain, (CUcontext* context, int device)) {
  active[device] = true;
  return *context = primary_context(device), OK;
}
FAKE(cuDevicePrimaryCtxGetState, (int d, unsigned* flags, int* on)) { return *flags = 0, *on = active[d], OK; }
FAKE(cuCtxGetCurrent, (CUcontext* context)) { return *context = current(), OK; }
FAKE(cuCtxPushCurrent, (CUcontext context)) { return check_context(context), ++pushed, stack.push_back(context), OK; }
FAKE(cuCtxPopCurrent, (CUcontext* context)) {
  if (!current()) return in_context();
  *context = current();
  return --pushed, stack.pop_back(), OK;
}
FAKE(cuCtxSetCurrent, (CUcontext context)) {
  if (current()) stack.pop_back();
  if (context) stack.push_back(context);
  return OK;
}
FAKE(cuCtxGetDevice, (int* device)) { return *device = device_of(current()), in_context(); }
FAKE(cuCtxGetId, (CUcontext context, unsigned long long* id)) { return *id = uintptr_t(context), OK; }
FAKE(cuProfilerStart, ()) { return in_context(); }
FAKE(cuProfilerStop, ()) { return in_context(); }
FAKE(cuCtxSynchronize, ()) { return in_context(); }
FAKE(cuCtxRecordEvent, (CUcontext, CUevent event)) { return find(event, "event"), OK; }
FAKE(cuCtxGetStreamPriorityRange, (int* least, int* most)) { return *least = 0, *most = -5, in_context(); }
FAKE(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode* other)) { return std::swap(mode, *other), OK; }

extern "C" int fake_pushed_contexts() { return pushed; }
extern "C" int fake_capture_mode() { return mode; }

FAKE(cuStreamCreateWithPriority, (CUstream* stream, unsigned flags, int priority)) {
  static size_t last_id = 2;
  if (current()) details<unsigned>(*stream = CUstream(make("stream", 1, priority)), "stream") = flags;
  if (current()) find(*stream, "stream").size = ++last_id;
  return in_context();
}
RELEASE(cuStreamDestroy, (CUstream stream)) { return usable(stream), leave_capture(stream), drop(stream, "stream"); }
FAKE(cuStreamGetCtx, (CUstream stream, CUcontext* context)) { return *context = context_of(stream), usable(stream); }
FAKE(cuStreamGetId, (CUstream stream, unsigned long long* id)) {
  return *id = is_default(stream) ? uintptr_t(stream) : find(stream, "stream").size, usable(stream);
}
FAKE(cuStreamGetFlags, (CUstream stream, unsigned* flags)) {
  return *flags = is_default(stream) ? 0 : details<unsigned>(stream, "stream"), usable(stream);
}
FAKE(cuStreamGetPriority, (CUstream stream, int* priority)) {
  return *priority = is_default(stream) ? 0 : find(stream, "stream").value, usable(stream);
}
FAKE(cuStreamQuery, (CUstream stream)) { return wait_for(stream); }
FAKE(cuStreamSynchronize, (CUstream stream)) { return wait_for(stream); }
FAKE(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned)) {
  return find(event, "event"), wait_in_capture(stream, event), usable(stream);
}
FAKE(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void* data)) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_HOST};
  node.host = {function, data};
  if (captured(stream, node)) return OK;
  lock().unlock();
  function(data);
  lock().lock();
  return usable(stream);
}

FAKE(cuEventCreate, (CUevent* event, unsigned)) {
  if (current()) *event = CUevent(make("event"));
  return in_context();
}
RELEASE(cuEventDestroy, (CUevent event)) {
  return check_context(find(event, "event").context), leave_capture(event), drop(event, "event");
}
FAKE(cuEventRecord, (CUevent event, CUstream stream)) {
  if (find(event, "event").context != context_of(stream)) return CUDA_ERROR_INVALID_HANDLE;
  return record_in_capture(event, stream), OK;
}
FAKE(cuEventElapsedTime, (float* milliseconds, CUevent start, CUevent end)) {
  return find(start, "event"), find(end, "event"), *milliseconds = 0, OK;
}
FAKE(cuEventQuery, (CUevent event)) { return find(event, "event"), OK; }
FAKE(cuEventSynchronize, (CUevent event)) { return find(event, "event"), OK; }
FAKE(cuIpcGetEventHandle, (CUipcEventHandle* name, CUevent event)) {
  return find(event, "event"), memset(name, 7, sizeof *name), OK;
}
FAKE(cuIpcOpenEventHandle, (CUevent* event, CUipcEventHandle name)) {
  return name.reserved[63] == 7 ? fake_cuEventCreate(event, 0) : CUDA_ERROR_INVALID_HANDLE;
}
