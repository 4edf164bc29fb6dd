// The record of calls, and the statuses and answers that tests inject.
#include <map>
#include <mutex>

#include "fake.h"

static std::map<std::string, long long> answers, failures;
static std::string calls, taken;
static std::mutex lock;
static Card cards[DEVICES] = {{0}, {1}, {2}, {3}};

Device device(int id) { return &cards[id]; }

long long answer(const char* name, long long usual) { return answers.count(name) ? answers[name] : usual; }

int enter(const char* name, const std::string& arguments) {
  std::lock_guard<std::mutex> guard(lock);
  if (calls.size() < 1 << 20) calls += name + arguments + "\n";
  return failures.count(name) ? failures[name] : OK;
}

extern "C" {
const char* nvmlErrorString(int) { return "faked"; }

void fake_nvml_fail(const char* name, long long status) { failures[name] = status; }
void fake_nvml_answer(const char* name, long long value) { answers[name] = value; }
void fake_nvml_reset() { failures.clear(), answers.clear(); }
const char* fake_nvml_take_calls() { return taken = std::move(calls), calls.clear(), taken.c_str(); }
}
