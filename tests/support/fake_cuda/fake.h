// The fake driver's plumbing. To add a function: FAKE(cuName, (parameters)) { ...; return OK; }
#pragma once
#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <any>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

int driver_version();  // FAKE_CUDA_VERSION, such as 12050, or else that of the headers' major.

constexpr CUresult OK = CUDA_SUCCESS;
constexpr int DEVICES = 2;
constexpr size_t CAPACITY = 1 << 30;

// Anything that must be freed. Using one after it was freed aborts.
struct Resource {
  std::string kind;
  CUcontext context;
  size_t size;
  long value;
  std::any details;
};
void* make(const char* kind, size_t size = 1, long value = 0);
Resource& find(const void* handle, const char* kind);
CUresult drop(const void* handle, const char* kind);
std::map<const void*, Resource>& resources();

template <class T>
T& details(const void* handle, const char* kind) {
  std::any& held = find(handle, kind).details;
  return held.has_value() ? std::any_cast<T&>(held) : held.emplace<T>();
}

CUcontext current();
inline CUcontext primary_context(int device) { return CUcontext(uintptr_t(device + 1) << 32); }
inline int device_of(CUcontext context) { return int(uintptr_t(context) >> 32) - 1; }
void check_context(CUcontext context);  // Aborts if it was destroyed.
CUcontext context_of(CUstream stream);
CUresult usable(CUstream stream);

// The value of memory, and of a pool, is its device or one of these.
constexpr int PINNED = -1, MANAGED = -2;
CUresult allocate(void* out, size_t size, int place);
bool is_graph_address(void* address);

// What is shared goes as a file that describes it. The importer gets memory of its own.
template <class T>
CUresult share(int* file, const T& description) {
  *file = memfd_create("shared", 0);
  return write(*file, &description, sizeof(T)) == sizeof(T) ? OK : CUDA_ERROR_OPERATING_SYSTEM;
}
template <class T>
bool read_shared(int file, T& description) { return pread(file, &description, sizeof(T), 0) == sizeof(T); }

// If the stream is capturing, this adds a node to its graph and returns true.
bool captured(CUstream stream, CUgraphNodeParams& params);
CUresult spoil_capture(CUstream stream);  // OK if there is none.
void record_in_capture(CUevent event, CUstream stream);
void wait_in_capture(CUstream stream, CUevent event);
void leave_capture(const void* stream_or_event);

std::recursive_mutex& lock();
CUresult injected(const char* name);
bool offer(const char* name, void* function, bool is_release);

template <auto function, const char* name, bool is_release>
struct Entry;
template <class... Args, CUresult (*function)(Args...), const char* name, bool is_release>
struct Entry<function, name, is_release> {
  static CUresult call(Args... args) {
    std::lock_guard<std::recursive_mutex> guard(lock());
    CUresult failure = injected(name);
    if (failure && is_release) function(args...);
    return failure ? failure : function(args...);
  }
};

#define OFFER(name, text, is_release, parameters)                                     \
  static CUresult name parameters;                                                    \
  static constexpr char text_##name[] = text;                                         \
  static bool offered_##name =                                                        \
      offer(text, (void*)Entry<name, text_##name, is_release>::call, is_release);     \
  static CUresult name parameters
#define FAKE(name, parameters) OFFER(fake_##name, #name, false, parameters)
// A release frees even when it is made to fail, so whatever is left is the caller's leak.
#define RELEASE(name, parameters) OFFER(fake_##name, #name, true, parameters)
