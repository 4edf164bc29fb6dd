// The fake driver's plumbing. To add a function: FAKE(cuName, (parameters)) { ...; return OK; }
#pragma once
#include <cuda.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

constexpr CUresult OK = CUDA_SUCCESS;
constexpr int DEVICES = 2;

// Every stream, event, allocation and library. Using one after it was freed aborts.
struct Resource {
  std::string kind;
  CUcontext context;
  size_t size;
  long value;
};
void* make(const char* kind, size_t size = 1, long value = 0);
Resource& find(const void* handle, const char* kind);
CUresult drop(const void* handle, const char* kind);
std::map<const void*, Resource>& resources();

CUcontext current();
inline int device_of(CUcontext context) { return int(uintptr_t(context) / 0x1000) - 1; }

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
