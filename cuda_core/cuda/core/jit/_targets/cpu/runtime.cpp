// Runs a grid on one host thread. A CUDA thread runs until it ends or has to wait; only then does
// the next one need a stack of its own, so a kernel without barriers never switches stacks.
#undef _FORTIFY_SOURCE  // its longjmp refuses to go to another stack
#include <link.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define CC_CPU_RUNTIME
#include "target.h"

cc_cpu_state* cc_cpu;
extern "C" void cc_cpu_mark_heap(), cc_cpu_sweep_heap();

namespace {

enum Waiting { READY, AT_BARRIER, AT_GRID_BARRIER, AT_WARP, AT_ACTIVE_LANES, ENDED };
const size_t STACK_BYTES = 2 << 20, GUARD_BYTES = 64 << 10;  // mapped lazily
const unsigned PAUSES_A_TURN = 256;

struct Fiber {
  jmp_buf context;
  char* stack;
  bool started;
  Fiber *next_idle, *next_made;
};

struct Block;
struct Thread : cc_cpu_state {
  Block* parent;
  Fiber* fiber;  // null until it starts
  Thread* next_ready;
  Waiting waiting;
  unsigned key, pauses, result;  // key: the mask or the call site that it waits with
  cc_cpu_word value;
  cc_cpu_exchange exchange;
};

struct Block {
  Thread* threads;
  unsigned alive, arrived, votes;
};

struct Shape {
  uint3 grid, block, cluster;
  unsigned static_bytes, dynamic_bytes, cooperative;
} shape;

volatile bool stopping;  // set by another thread
void (*kernel)(const char*);
const char* parameters;
Thread *all_threads, *first_ready, *last_ready, *handed_over;
Fiber caller, *idle, *made;
jmp_buf abandon;
cc_cpu_status status;
cc_cpu_watcher* watcher;
unsigned block_threads;
size_t resident_threads, alive, at_grid_barrier;

Thread* running() { return static_cast<Thread*>(cc_cpu); }

void wake(Thread* thread) {
  thread->waiting = READY;
  thread->next_ready = nullptr;
  (first_ready ? last_ready->next_ready : first_ready) = thread;
  last_ready = thread;
}

inline void tell(cc_cpu_event event, size_t a = 0, size_t b = 0) {
  if (watcher) watcher(event, a, b);
}

// With nothing else to run, the lanes that ask who is active have all got as far as they can.
void answer_active_lanes() {
  for (Thread* thread = all_threads; thread < all_threads + resident_threads; thread++) {
    if (thread->waiting != AT_ACTIVE_LANES) continue;
    Thread *warp = thread - thread->lane, *end = thread->parent->threads + block_threads;
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < 32 && warp + lane < end; lane++)
      lanes |= unsigned(warp[lane].waiting == AT_ACTIVE_LANES && warp[lane].key == thread->key) << lane;
    for (unsigned lane = 0; lane < 32; lane++)
      if (lanes >> lane & 1) warp[lane].result = lanes, wake(warp + lane);
  }
}

void stop_if_asked() {
  if (stopping) cc_cpu_fail(CC_CPU_STOPPED);
}

Thread* take_ready() {
  stop_if_asked();
  if (!first_ready && alive) answer_active_lanes();
  if (!first_ready && alive) tell(CC_CPU_STUCK), cc_cpu_fail(CC_CPU_DEADLOCK);
  Thread* thread = first_ready;
  if (thread) first_ready = thread->next_ready;
  return thread;
}

void release_barriers(Block* block) {
  if (block->alive && block->arrived == block->alive) {
    for (Thread* thread = block->threads; thread < block->threads + block_threads; thread++)
      if (thread->waiting == AT_BARRIER) thread->result = block->votes, wake(thread);
    block->arrived = block->votes = 0;
  }
  if (alive && at_grid_barrier == alive) {
    for (Thread* thread = all_threads; thread < all_threads + resident_threads; thread++)
      if (thread->waiting == AT_GRID_BARRIER) wake(thread);
    at_grid_barrier = 0;
  }
}

// Lets the lanes of a collective go on if all that it names, and that still run, have arrived.
void release_warp(Thread* member) {
  Thread *warp = member - member->lane, *end = member->parent->threads + block_threads;
  cc_cpu_exchange exchange = {};
  unsigned mask = member->key | 1U << member->lane;
  for (int lane = 31; lane >= 0; lane--) {
    if (!(mask >> lane & 1) || warp + lane >= end || warp[lane].waiting == ENDED) continue;
    if (warp[lane].waiting != AT_WARP || warp[lane].key != member->key) return;
    exchange.lanes |= 1U << lane;
    exchange.values[lane] = warp[lane].value;
  }
  tell(CC_CPU_WARP, warp->resident, exchange.lanes);
  for (unsigned lane = 0; lane < 32; lane++)
    if (exchange.lanes >> lane & 1) warp[lane].exchange = exchange, wake(warp + lane);
}

void work(Fiber* self);
Fiber* starting;

void switch_to(Fiber* from, Fiber* to) {
  if (_setjmp(from->context)) return;
  if (to->started) _longjmp(to->context, 1);
  // Unlike swapcontext, _longjmp makes no system call, so a context is used only to start.
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {};
  context.uc_stack.ss_sp = to->stack;
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, [] { work(starting); }, 0);
  to->started = true;
  starting = to;
  setcontext(&context);
}

Fiber* idle_fiber() {
  Fiber* fiber = idle;
  if (fiber) return idle = fiber->next_idle, fiber;
  void* stack = mmap(0, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED || !(fiber = (Fiber*)calloc(1, sizeof *fiber))) cc_cpu_fail(CC_CPU_NO_MEMORY);
  mprotect(stack, GUARD_BYTES, PROT_NONE);
  fiber->stack = (char*)stack;
  fiber->next_made = made;
  return made = fiber;
}

void free_fibers() {
  while (Fiber* fiber = made) made = fiber->next_made, munmap(fiber->stack, STACK_BYTES), free(fiber);
  idle = nullptr;
}

// Runs other threads until this one is woken.
void wait() {
  Thread *self = running(), *next = take_ready();
  if (next != self) {
    if (!next->fiber) handed_over = next;
    switch_to(self->fiber, next->fiber ? next->fiber : idle_fiber());
  }
  cc_cpu = self;
}

bool used_warps;

// Starts threads on this fiber, one after another. Only the caller's own fiber ever returns.
void work(Fiber* self) {
  for (;;) {
    Thread* thread = handed_over ? handed_over : take_ready();
    handed_over = nullptr;
    if (!thread && self == &caller) return;
    if (!thread || thread->fiber) {
      if (self != &caller) self->next_idle = idle, idle = self;
      switch_to(self, thread ? thread->fiber : &caller);
      continue;
    }
    thread->fiber = self, thread->stack_top = __builtin_frame_address(0);
    cc_cpu = thread;
    kernel(parameters);
    tell(CC_CPU_END);
    thread->waiting = ENDED;
    thread->parent->alive--, alive--;
    release_barriers(thread->parent);
    Thread *warp = thread - thread->lane, *end = thread->parent->threads + block_threads;
    for (Thread* other = warp; used_warps && other < warp + 32 && other < end; other++)
      if (other->waiting == AT_WARP) release_warp(other);
  }
}

uint3 position(size_t number, uint3 size) {
  return {unsigned(number % size.x), unsigned(number / size.x % size.y), unsigned(number / size.x / size.y)};
}

size_t volume(uint3 size) { return size_t(size.x) * size.y * size.z; }

// Blocks are numbered cluster by cluster.
uint3 block_position(size_t number) {
  uint3 grid = shape.grid, size = shape.cluster, inner = position(number % volume(size), size);
  uint3 outer = position(number / volume(size), {grid.x / size.x, grid.y / size.y, grid.z / size.z});
  return {outer.x * size.x + inner.x, outer.y * size.y + inner.y, outer.z * size.z + inner.z};
}

// Waits for every thread that exists at one time: those of a cooperative grid, or of a cluster.
void wait_for_residents(cc_cpu_event event) {
  tell(event);
  running()->waiting = AT_GRID_BARRIER;
  at_grid_barrier++;
  release_barriers(running()->parent);
  wait();
}

// Clusters run one after another, or all blocks at once in a cooperative launch.
void run_grid() {
  auto [grid, size, cluster, static_bytes, dynamic_bytes, cooperative] = shape;
  size_t count = volume(grid), together = cooperative ? count : volume(cluster);
  size_t dynamic_start = (static_bytes + 4095) / 4096 * 4096;
  size_t shared_bytes = dynamic_start + (dynamic_bytes / 4096 + 1) * 4096;
  block_threads = size.x * size.y * size.z, resident_threads = together * block_threads;
  all_threads = (Thread*)calloc(resident_threads, sizeof(Thread));
  Block* const blocks = (Block*)calloc(together, sizeof(Block));
  char* const shared = (char*)aligned_alloc(4096, together * shared_bytes);
  status = all_threads && blocks && shared ? CC_CPU_OK : CC_CPU_NO_MEMORY;
  caller.started = true, used_warps = false;
  first_ready = handed_over = nullptr, at_grid_barrier = 0;
  cc_cpu_mark_heap();
  if (status == CC_CPU_OK && !_setjmp(abandon)) {
    memset(shared, 0, together * shared_bytes);
    for (size_t i = 0; i < resident_threads; i++) {
      char* memory = shared + i / block_threads * shared_bytes;
      unsigned number = i % block_threads;
      (cc_cpu_state&)all_threads[i] = {position(number, size), {}, size, grid, number % 32, dynamic_bytes, memory, memory + dynamic_start, unsigned(i)};
      all_threads[i].rank = i / block_threads, all_threads[i].block_bytes = shared_bytes;
      all_threads[i].parent = blocks + i / block_threads;
    }
    tell(CC_CPU_LAUNCH, together, block_threads);
    for (size_t first = 0; first < count; first += together) {
      tell(CC_CPU_BLOCKS, first);
      for (size_t i = 0; i < together; i++) {
        blocks[i] = {all_threads + i * block_threads, block_threads, 0, 0};
        uint3 where = block_position(first + i);
        for (Thread* thread = blocks[i].threads; thread < blocks[i].threads + block_threads; thread++)
          thread->block = where, thread->fiber = nullptr, thread->pauses = 0, wake(thread);
      }
      alive = resident_threads;
      work(&caller);
    }
  }
  tell(CC_CPU_DONE);
  if (status != CC_CPU_OK) cc_cpu_sweep_heap();
  if (status != CC_CPU_OK || resident_threads > 1024) free_fibers();
  free(all_threads), free(blocks), free(shared);
  fflush(stdout);
}

}  // namespace

extern "C" {

void cc_cpu_fail(cc_cpu_status why) {
  status = why;
  _longjmp(abandon, 1);
}

void cc_cpu_tell(cc_cpu_event event, size_t a, size_t b) { tell(event, a, b); }

int cc_cpu_barrier(int predicate) {
  tell(CC_CPU_BARRIER);
  return cc_cpu_unseen_barrier(predicate);
}

int cc_cpu_unseen_barrier(int predicate) {
  Thread* self = running();
  self->waiting = AT_BARRIER;
  self->parent->arrived++, self->parent->votes += predicate != 0;
  release_barriers(self->parent);
  wait();
  return self->result;
}

bool cc_cpu_grid_barrier() { return wait_for_residents(CC_CPU_GRID_BARRIER), true; }
void cc_cpu_cluster_barrier() { wait_for_residents(CC_CPU_CLUSTER_BARRIER); }

const cc_cpu_exchange* cc_cpu_warp(unsigned mask, cc_cpu_word value) {
  Thread* self = running();
  self->waiting = AT_WARP, self->key = mask, self->value = value, used_warps = true;
  release_warp(self);
  wait();
  return &self->exchange;
}

unsigned cc_cpu_active_lanes(int site) {
  running()->waiting = AT_ACTIVE_LANES, running()->key = site;
  wait();
  return running()->result;
}

int cc_cpu_printf(const char* format, ...) {
  stop_if_asked();
  va_list values;
  va_start(values, format);
  int count = vprintf(format, values);
  va_end(values);
  return count;
}

void cc_cpu_pause() {
  stop_if_asked();
#ifndef __SANITIZE_ADDRESS__  // which does not know about our stacks
  if (++running()->pauses % PAUSES_A_TURN == 0) wake(running()), wait();
#endif
}

float cc_cpu_from_half(unsigned short bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31 ? (fraction ? NAN : INFINITY)
               : exponent     ? ldexpf(fraction + 1024, exponent - 25)
                              : ldexpf(fraction, -24);
  return bits >> 15 ? -size : size;
}

unsigned short cc_cpu_to_half(double x) {
  if (x != x) return 0x7fff;
  unsigned sign = signbit(x) ? 0x8000 : 0;
  if (fabs(x) >= 65520) return sign | 0x7c00;
  int exponent = fabs(x) < 0x1p-14 ? -14 : ilogb(x);
  // Rounding up to 2048 carries into the exponent, as it should.
  return sign | (((exponent + 14) << 10) + (unsigned)rint(ldexp(fabs(x), 10 - exponent)));
}
}

#include "worker.h"
