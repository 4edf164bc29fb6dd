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
static CUresult usable(CUstream s) { return is_default(s) ? in_context() : (find(s, "stream"), OK); }

FAKE(cuInit, (unsigned)) { return OK; }
FAKE(cuDriverGetVersion, (int* version)) { return *version = 13000, OK; }
FAKE(cuGetErrorString, (CUresult, const char** text)) { return *text = "faked", OK; }
FAKE(cuDeviceGetCount, (int* count)) { return *count = DEVICES, OK; }
FAKE(cuDeviceGet, (int* device, int ordinal)) { return *device = ordinal, OK; }
FAKE(cuDeviceGetName, (char* name, int size, int d)) { return snprintf(name, size, "Fake %d", d), OK; }
FAKE(cuDeviceGetPCIBusId, (char* id, int size, int d)) { return snprintf(id, size, "0000:0%d:00.0", d), OK; }
FAKE(cuDeviceGetUuid, (CUuuid* uuid, int d)) { return memset(uuid, d + 1, sizeof *uuid), OK; }
FAKE(cuDeviceTotalMem, (size_t* bytes, int)) { return *bytes = 1 << 30, OK; }
FAKE(cuDeviceCanAccessPeer, (int* can, int a, int b)) { return *can = a != b, OK; }

FAKE(cuDeviceGetAttribute, (int* value, CUdevice_attribute attribute, int device)) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return *value = 9 - device, OK;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return *value = 0, OK;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return *value = device == 0, OK;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return *value = 232448, OK;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return *value = 32, OK;
    default: return *value = 1024, OK;
  }
}

FAKE(cuDevicePrimaryCtxRetain, (CUcontext* context, int device)) {
  active[device] = true;
  return *context = CUcontext(uintptr_t(device + 1) * 0x1000), OK;
}
FAKE(cuDevicePrimaryCtxGetState, (int d, unsigned* flags, int* on)) { return *flags = 0, *on = active[d], OK; }
FAKE(cuCtxGetCurrent, (CUcontext* context)) { return *context = current(), OK; }
FAKE(cuCtxPushCurrent, (CUcontext context)) { return ++pushed, stack.push_back(context), OK; }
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
FAKE(cuCtxSynchronize, ()) { return in_context(); }
FAKE(cuCtxRecordEvent, (CUcontext, CUevent event)) { return find(event, "event"), OK; }
FAKE(cuCtxGetStreamPriorityRange, (int* least, int* most)) { return *least = 0, *most = -5, in_context(); }
FAKE(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode* other)) { return std::swap(mode, *other), OK; }

extern "C" int fake_pushed_contexts() { return pushed; }
extern "C" int fake_capture_mode() { return mode; }

FAKE(cuStreamCreateWithPriority, (CUstream* stream, unsigned, int priority)) {
  if (current()) *stream = CUstream(make("stream", 1, priority));
  return in_context();
}
RELEASE(cuStreamDestroy, (CUstream stream)) { return drop(stream, "stream"); }
FAKE(cuStreamGetCtx, (CUstream stream, CUcontext* context)) {
  *context = is_default(stream) ? current() : find(stream, "stream").context;
  return usable(stream);
}
FAKE(cuStreamQuery, (CUstream stream)) { return usable(stream); }
FAKE(cuStreamSynchronize, (CUstream stream)) { return usable(stream); }
FAKE(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus* state)) {
  return *state = CU_STREAM_CAPTURE_STATUS_NONE, usable(stream);
}
FAKE(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned)) {
  return find(event, "event"), usable(stream);
}
FAKE(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void* data)) {
  lock().unlock();
  function(data);
  lock().lock();
  return usable(stream);
}

FAKE(cuEventCreate, (CUevent* event, unsigned)) {
  if (current()) *event = CUevent(make("event"));
  return in_context();
}
RELEASE(cuEventDestroy, (CUevent event)) { return drop(event, "event"); }
FAKE(cuEventRecord, (CUevent event, CUstream stream)) {
  CUcontext context = is_default(stream) ? current() : find(stream, "stream").context;
  return find(event, "event").context == context ? OK : CUDA_ERROR_INVALID_HANDLE;
}
FAKE(cuEventQuery, (CUevent event)) { return find(event, "event"), OK; }
FAKE(cuEventSynchronize, (CUevent event)) { return find(event, "event"), OK; }
