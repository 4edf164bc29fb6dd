// Runs a launch on a thread of its own, so that Python stays free to handle signals, and ends it
// on request. Kernels check no flag: a signal takes the thread out of whatever loop it is in.
// This is the last part of runtime.cpp.

namespace {

const size_t WORKER_STACK_BYTES = 8 << 20;
const int STOP_SIGNAL = SIGURG;  // which is otherwise ignored, and which debuggers pass on

pthread_t worker;
bool has_worker;

// The code of the library that holds some address.
struct Code {
  uintptr_t start, end;
  explicit Code(const void* address = nullptr) : start((uintptr_t)address), end(start) {
    if (address) dl_iterate_phdr(widen, this);
  }
  bool holds(uintptr_t address) const { return start <= address && address < end; }
  static int widen(dl_phdr_info* library, size_t, void* data) {
    Code* code = (Code*)data;
    for (auto* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
      uintptr_t start = library->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;
      if (part->p_type == PT_LOAD && start <= code->start && code->start < end) {
        code->start = start, code->end = end;
        return 1;
      }
    }
    return 0;
  }
} kernel_code, math_code;

// The kernel and the math library can be left at any instruction. The C library may hold a lock,
// so there the thread goes on, until another signal comes or the runtime sees `stopping`.
void leave_if_safe(int, siginfo_t*, void* context) {
#ifdef __aarch64__
  uintptr_t place = ((ucontext_t*)context)->uc_mcontext.pc;
#else
  uintptr_t place = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
#endif
  if (pthread_equal(pthread_self(), worker) && (kernel_code.holds(place) || math_code.holds(place))) cc_cpu_fail(CC_CPU_STOPPED);
}

void* run_on_worker(void*) {
  sigset_t signals;
  sigemptyset(&signals), sigaddset(&signals, STOP_SIGNAL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  run_grid();
  return nullptr;
}

// Returns whether the launch has ended.
bool join_within(long nanoseconds) {
  timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_nsec += nanoseconds;
  limit.tv_sec += limit.tv_nsec / 1000000000, limit.tv_nsec %= 1000000000;
  has_worker = has_worker && pthread_timedjoin_np(worker, nullptr, &limit);
  return !has_worker;
}

// A child of fork has no worker, and its lists of fibers may have been caught half changed.
const int forks_are_watched = pthread_atfork(nullptr, nullptr, [] {
  if (has_worker) has_worker = false, status = CC_CPU_STOPPED, idle = made = nullptr;
});

}  // namespace

extern "C" {

// Returns the launch's status, which is CC_CPU_RUNNING if it takes more than a moment.
int cc_cpu_wait() { return join_within(50000000) ? status : CC_CPU_RUNNING; }

// Starts a launch, and waits as cc_cpu_wait does.
int cc_cpu_launch(void (*entry)(const char*), const char* block_of_parameters, const Shape* given, cc_cpu_watcher* checker) {
  // A signal handler's launch follows the one that it has interrupted.
  if (has_worker && cc_cpu_wait() != CC_CPU_OK) return has_worker ? CC_CPU_BUSY : status;
  kernel = entry, parameters = block_of_parameters, shape = *given, watcher = checker, stopping = false;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
  has_worker = !pthread_create(&worker, &attributes, run_on_worker, nullptr);
  pthread_attr_destroy(&attributes);
  return has_worker ? cc_cpu_wait() : CC_CPU_NO_MEMORY;
}

// Ends the launch, if it is still running.
void cc_cpu_stop() {
  if (!has_worker) return;
  kernel_code = Code((void*)kernel), math_code = Code((void*)(double (*)(double))sin);
  struct sigaction ours = {}, theirs;
  ours.sa_sigaction = leave_if_safe, ours.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(STOP_SIGNAL, &ours, &theirs);
  stopping = true;
  do pthread_kill(worker, STOP_SIGNAL);
  while (!join_within(100000));
  sigaction(STOP_SIGNAL, &theirs, nullptr);
}
}
