// Function look-up, failure injection and the count of live resources.
#include <cstdio>
#include <cstdlib>

#include "fake.h"

namespace {
struct Failure {
  int status, skip;
};
struct State {
  std::map<std::string, void*> functions;
  std::map<std::string, Failure> failures;
  std::map<const void*, Resource> resources;
  std::string calls, releases, answer;
  std::recursive_mutex lock;
};
State& state() {
  static State* only = new State;
  return *only;
}

// The release that gave a function the signature that it has here. No older one is offered.
int signature_since(const std::string& name) {
  static const auto& releases = *new std::map<std::string, int>{
      {"cuDeviceGetUuid", 11040},
      {"cuGraphAddDependencies", 12030},
      {"cuGraphAddNode", 12030},
      {"cuGraphGetEdges", 12030},
      {"cuGraphNodeGetDependencies", 12030},
      {"cuGraphNodeGetDependentNodes", 12030},
      {"cuGraphRemoveDependencies", 12030},
      {"cuMemAdvise", 12020},
      {"cuMemPrefetchAsync", 12020},
      {"cuStreamGetCaptureInfo", 12030},
      {"cuStreamUpdateCaptureDependencies", 12030},
  };
  auto found = releases.find(name);
  return found == releases.end() ? 0 : found->second;
}
}  // namespace

int driver_version() {
  const char* chosen = getenv("FAKE_CUDA_VERSION");
  return chosen ? atoi(chosen) : CUDA_VERSION < 13000 ? 12090 : 13000;
}

std::recursive_mutex& lock() { return state().lock; }
std::map<const void*, Resource>& resources() { return state().resources; }
bool offer(const char* name, void* function, bool is_release) {
  if (is_release) state().releases.append(name).append(" ");
  return state().functions[name] = function;
}

CUresult injected(const char* name) {
  if (state().calls.size() < 1 << 20) state().calls.append(name).append(" ");
  auto failure = state().failures.find(name);
  if (failure == state().failures.end() || failure->second.skip--) return OK;
  auto status = CUresult(failure->second.status);
  state().failures.erase(failure);
  return status;
}

void* make(const char* kind, size_t size, long value) {
  void* handle = aligned_alloc(256, (size + 255) / 256 * 256);
  resources()[handle] = {kind, current(), size, value};
  return handle;
}

Resource& find(const void* handle, const char* kind) {
  auto found = resources().find(handle);
  if (found != resources().end() && found->second.kind == kind) return found->second;
  fprintf(stderr, "fake driver: %p is not a live %s\n", handle, kind);
  abort();
}

CUresult drop(const void* handle, const char* kind) {
  find(handle, kind);
  resources().erase(handle);
  free(const_cast<void*>(handle));
  return OK;
}

extern "C" {
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t,
                          CUdriverProcAddressQueryResult* result) {
  if (result) *result = {};
  auto found = state().functions.find(name);
  *function = nullptr;
  if (version > driver_version()) return CUDA_ERROR_INVALID_VALUE;
  if (found != state().functions.end() && version >= signature_since(name)) *function = found->second;
  return OK;
}

static bool offers_itself = offer("cuGetProcAddress", (void*)cuGetProcAddress, false);

void fake_fail(const char* name, int status, int skip) { state().failures[name] = {status, skip}; }

int fake_cancel_failures() { return std::exchange(state().failures, {}).size(); }
const char* fake_releases() { return state().releases.c_str(); }

const char* fake_take_calls() {
  state().answer = std::move(state().calls);
  state().calls.clear();
  return state().answer.c_str();
}

const char* fake_live() {
  state().answer.clear();
  for (auto& entry : resources()) state().answer += entry.second.kind + " ";
  return state().answer.c_str();
}
}
