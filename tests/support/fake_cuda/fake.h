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
bool offer(const char* name, void* function);

template <auto function, const char* name>
struct Entry;
template <class... Args, CUresult (*function)(Args...), const char* name>
struct Entry<function, name> {
  static CUresult call(Args... args) {
    std::lock_guard<std::recursive_mutex> guard(lock());
    CUresult status = injected(name);
    return status ? status : function(args...);
  }
};

#define FAKE(name, parameters)                                                              \
  static CUresult fake_##name parameters;                                                   \
  static constexpr char name_##name[] = #name;                                              \
  static bool offered_##name = offer(#name, (void*)Entry<fake_##name, name_##name>::call); \
  static CUresult fake_##name parameters
