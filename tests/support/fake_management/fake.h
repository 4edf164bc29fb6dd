// The fake NVML's plumbing. It needs no nvml.h: a struct is declared by the function that fills it.
#pragma once
#include <cstdio>
#include <cstring>
#include <string>

using u32 = unsigned;
using u64 = unsigned long long;

enum Status { OK, INVALID_ARGUMENT = 2, NOT_SUPPORTED, NOT_FOUND = 6, INSUFFICIENT_SIZE, TIMEOUT = 10, VERSION_MISMATCH = 25 };

// A struct of version 1 starts with that and its size.
#define VERSION(pointer, size) if (*(u32*)pointer != (size | 1 << 24)) return VERSION_MISMATCH

// GPUs 0 and 1 are those of the fake driver. 2 and 3 are MIG devices, in slots 0 and 2 of GPU 1.
constexpr int GPUS = 2, DEVICES = 4;
struct Card {
  int id;
};
using Device = Card*;
Device device(int id);

// Records a call, and returns the status that a test asked for.
int enter(const char* name, const std::string& arguments);
// What a test set for this function, or else `usual`.
long long answer(const char* name, long long usual);
#define ANSWER(usual) answer(__func__, usual)

inline std::string word(Device d) { return " device" + std::to_string(d->id); }
inline std::string word(const char* text) { return std::string(" ") + text; }
inline std::string word(long long number) { return " " + std::to_string(number); }
template <class... Words>
std::string words(Words... each) { return (std::string() + ... + word(each)); }

// `inputs` are the arguments to record. The rest is the body, which succeeds if it runs to its end.
#define FAKE(name, parameters, inputs, ...)                       \
  extern "C" int name parameters {                                \
    if (int status = enter(#name, words inputs)) return status;   \
    __VA_ARGS__;                                                  \
    return OK;                                                    \
  }
#define NUMBER(name, usual) FAKE(name, (Device d, u32* out), (d), *out = ANSWER(usual))
#define MASK(name, usual) FAKE(name, (Device d, u64* out), (d), *out = ANSWER(usual))
#define NUMBER_OF(name, usual) FAKE(name, (Device d, u32 which, u32* out), (d, which), *out = ANSWER(usual))
#define TEXT(name, format) FAKE(name, (Device d, char* out, u32 size), (d), snprintf(out, size, format, d->id))
