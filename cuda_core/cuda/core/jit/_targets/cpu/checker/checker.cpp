// What a kernel's probes call, and what the runtime tells of its threads. The first fault ends the
// launch, and leaves numbers for faults.py to put into words.
#define CC_CPU_RUNTIME
#include <utility>

#include "shadow.h"

namespace {

enum Fault { RACE, OUT_OF_BOUNDS, UNWRITTEN, SPLIT_BARRIER, DEADLOCK, EARLY_VISIT, LATE_VISIT };
enum Act { READS, WRITES, UPDATES, WAITS, HAS_RETURNED, NOBODY };
enum Kind { READ_ARGUMENT, WRITTEN_ARGUMENT, SHARED_ARRAY, LOCAL_ARRAY, ALLOCATED_ARRAY };
const size_t POISON = 0x9e3779b97f4a7c15;  // times its address is in each word of a new device array

struct Party { long act = NOBODY, thread, line; };
struct Array {
  long label;
  size_t end;
  std::vector<long> words;  // the shape, and then the strides
  Time lent;                // when it was last given to code with no probes
};
struct Barrier { unsigned arrived, excused; Party waiting, returned; std::vector<unsigned> calls; };
// A block as others of its cluster see it, with their last access to its shared memory.
struct Host { unsigned ended; Party last_to_end, visitor; Stamp visit; size_t address; };

std::vector<std::pair<size_t, Array>> lasting_arrays;
std::map<size_t, Array> private_arrays;
std::vector<const void*> last_declared;  // by label
std::vector<Barrier> barriers;           // that of each resident block, and then the grid's
Barrier of_cluster;
std::vector<Host> hosts;                 // by resident block
std::vector<long> report;
bool has_raised;  // What follows a thread's exception is no fault of its own.

inline Thread& running() { return threads[cc_cpu->resident]; }
Party party(Act act, const Thread& thread, unsigned line = 0) { return {act, thread.number, line ? line : thread.line}; }

__attribute__((noinline)) void fault(Fault what, Party one, Party other, size_t address = 0, long a = 0, long b = 0, long c = 0) {
  if (has_raised) return;
  report = {what, one.act, one.thread, one.line, other.act, other.thread, other.line, (long)address, a, b, c};
  auto add = [&](size_t start, const Array& array) {
    report.insert(report.end(), {array.label, (long)start, (long)array.words.size()});
    report.insert(report.end(), array.words.begin(), array.words.end());
  };
  for (auto& [start, array] : lasting_arrays) add(start, array);
  if (auto after = private_arrays.upper_bound(address); after != private_arrays.begin()) --after, add(after->first, after->second);
  cc_cpu_fail(CC_CPU_FAULT);
}

__attribute__((noinline, cold)) void race(Stamp stamp, unsigned its_line, Act earlier, Act act, unsigned line, size_t address) {
  fault(RACE, party(act, running(), line), {earlier, stamp.thread, its_line}, address);
}

__attribute__((noinline, cold)) void unwritten(unsigned line, size_t address) {
  fault(UNWRITTEN, party(READS, running(), line), {}, address);
}

INLINE void require_after(Stamp stamp, unsigned its_line, Act earlier, Act act, const Thread& self, unsigned line, size_t address) {
  if (!is_before(stamp, self)) race(stamp, its_line, earlier, act, line, address);
}

INLINE void require_after(const Pair& pair, Act earlier, Act act, const Thread& self, unsigned line, size_t address) {
  for (int i = 0; i < 2; i++) require_after(pair.stamps[i], pair.lines[i], earlier, act, self, line, address);
}

// A block's shared memory is there only while the block runs.
__attribute__((noinline)) void visit(const Page& page, Act act, unsigned line, size_t address) {
  Host& host = hosts[page.owner - blocks.data()];
  host.visitor = party(act, running(), line), host.visit = {running().number, now}, host.address = address;
  if (!cluster_barrier) fault(EARLY_VISIT, host.visitor, {}, address);
  if (host.ended == block_threads) fault(LATE_VISIT, host.visitor, host.last_to_end, address);
}

INLINE void note_visit(const Page& page, const Thread& self, Act act, unsigned line, size_t address) {
  if (page.owner && page.owner != self.block) visit(page, act, line, address);
}

void leave_visitors(const Thread& self) {
  Host& host = hosts[self.block - blocks.data()];
  if (host.visitor.act != NOBODY && is_before(host.visit, self)) host.visitor = {};
  if (++host.ended < block_threads) return;
  host.last_to_end = party(HAS_RETURNED, self);
  if (host.visitor.act != NOBODY) fault(LATE_VISIT, host.visitor, host.last_to_end, host.address);
}

inline bool is_poison(size_t address) { return address &= ~size_t(7), *(size_t*)address == address * POISON; }

inline void require_written(const Page& page, size_t index, size_t address, unsigned line) {
  if (page.space == SHARED || page.space == PRIVATE ? page.cells[index].is_unwritten : is_poison(address))
    unwritten(line, address);
}

__attribute__((noinline)) void read(unsigned line, Page& first, size_t start, size_t bytes, bool needs_value) {
  Thread& self = running();
  line = line ? line : self.line;
  note_visit(first, self, READS, line, start);
  cells_of_access(first, start, bytes, [=, &self](Page& page, size_t index, size_t address) __attribute__((always_inline)) {
    Cell& cell = page.cells[index];
    if (needs_value) require_written(page, index, address, line);
    if (page.space == PRIVATE) return;
    require_after(cell.write, cell.write_line, WRITES, READS, self, line, address);
    if (page.atomics) require_after(page.atomics[index], UPDATES, READS, self, line, address);
    remember(cell.reads, self, line);
  });
}

__attribute__((noinline)) void read_value(unsigned line, size_t address, size_t bytes) {
  Page& page = page_of(address);
  if (page.space != ONLY_READ) return read(line, page, address, bytes, true);
  if (is_poison(address)) unwritten(line, address);
}

__attribute__((noinline)) void write(unsigned line, size_t start, size_t bytes) {
  Thread& self = running();
  line = line ? line : self.line;
  Page& first = page_of(start);
  note_visit(first, self, WRITES, line, start);
  cells_of_access(first, start, bytes, [=, &self](Page& page, size_t index, size_t address) __attribute__((always_inline)) {
    Cell& cell = page.cells[index];
    if (page.space != PRIVATE) {
      require_after(cell.write, cell.write_line, WRITES, WRITES, self, line, address);
      require_after(cell.reads, READS, WRITES, self, line, address);
      if (page.atomics) require_after(page.atomics[index], UPDATES, WRITES, self, line, address);
    }
    cell = {{self.number, now}, {}, (unsigned short)line, false};
  });
}

// Returns the cell of an element of global memory that no other thread has used, as is usual. Its
// probe then calls nothing, and so saves no registers.
INLINE Cell* own_cell(const Page* page, size_t address, size_t bytes, const Thread& self) {
  if (!page || page->space != GLOBAL || page->atomics || !is_one_cell(*page, address, bytes)) return nullptr;
  Cell* cell = &page->cells[address % PAGE >> page->shift];
  const bool is_unread = is_plainly_before(cell->reads.stamps[0], self) && is_plainly_before(cell->reads.stamps[1], self);
  return is_unread && is_plainly_before(cell->write, self) ? cell : nullptr;
}

void mark(size_t start, size_t end, bool is_unwritten, bool is_private) {
  each_cell(start, end - start, [&](Page& page, size_t index, size_t) {
    page.cells[index].is_unwritten = is_unwritten;
    if (is_private) page.space = PRIVATE;
  });
}

void arrive(Barrier& barrier, unsigned count, Thread& self, void (*all_are_here)(Thread&)) {
  Party here = party(WAITS, self);
  if (barrier.returned.act != NOBODY) fault(SPLIT_BARRIER, here, barrier.returned);
  if (barrier.arrived && barrier.waiting.line != here.line) fault(SPLIT_BARRIER, barrier.waiting, here);
  if (barrier.arrived && barrier.calls != self.calls) {
    auto [its, own] = std::mismatch(barrier.calls.begin(), barrier.calls.end(), self.calls.begin(), self.calls.end());
    if (its != barrier.calls.end()) barrier.waiting.line = *its;
    if (own != self.calls.end()) here.line = *own;
    fault(SPLIT_BARRIER, barrier.waiting, here);
  }
  if (!barrier.arrived++) barrier.waiting = here, barrier.calls = self.calls;
  if (barrier.arrived + barrier.excused == count) barrier.arrived = 0, all_are_here(self);
}

void end(Thread& self) {
  self.has_ended = true, self.calls.clear();
  if (blocks.size() > 1) leave_visitors(self);
  Barrier* own = &barriers[self.block - blocks.data()];
  for (Barrier* barrier : {own, &barriers.back(), &of_cluster}) {
    if (barrier == &of_cluster && self.returns_early) {
      if (++barrier->excused + barrier->arrived == threads.size() && barrier->arrived) barrier->arrived = 0, meet_in_cluster();
      continue;
    }
    if (barrier == own && self.returns_early) {  // CUDA's barrier of a block does not wait for those.
      if (++own->excused + own->arrived == block_threads) own->arrived = 0, meet_in_block(*self.block);
      continue;
    }
    if (barrier->arrived) fault(SPLIT_BARRIER, barrier->waiting, party(HAS_RETURNED, self));
    if (barrier->returned.act == NOBODY) barrier->returned = party(HAS_RETURNED, self);
  }
}

void deadlock() {
  Party first, other;
  for (const Thread& thread : threads) {
    if (thread.has_ended) continue;
    if (first.act == NOBODY) first = party(WAITS, thread);
    else if (other.act == NOBODY && thread.line != first.line) other = party(WAITS, thread);
  }
  fault(DEADLOCK, first, other);
}

}  // namespace

extern "C" {

void cc_check_watch(cc_cpu_event event, size_t a, size_t b) {
  switch (event) {
    case CC_CPU_LAUNCH:
      start_order(a, b), forget_shadow(), has_raised = false;
      return lasting_arrays.clear(), private_arrays.clear(), last_declared.clear();
    case CC_CPU_BLOCKS:
      if ((a + blocks.size()) * block_threads >> 32) cc_cpu_fail(CC_CPU_TOO_LONG);
      start_blocks(a), barriers.assign(blocks.size() + 1, {}), of_cluster = {}, hosts.assign(blocks.size(), {});
      for (Page* page : shared_pages) clear_shared(*page);
      return;
    case CC_CPU_BARRIER:
      return arrive(barriers[running().block - blocks.data()], block_threads, running(), [](Thread& last) { meet_in_block(*last.block); });
    case CC_CPU_GRID_BARRIER:
      return arrive(barriers.back(), threads.size(), running(), [](Thread&) { grid_barrier = tick(); });
    case CC_CPU_CLUSTER_BARRIER: return arrive(of_cluster, threads.size(), running(), [](Thread&) { meet_in_cluster(); });
    case CC_CPU_WARP: return meet_in_warp(&threads[a], b);
    case CC_CPU_ALLOCATION: return mark(a, a + (b + 7) / 8 * 8, false, true);
    case CC_CPU_END: return end(running());
    case CC_CPU_STUCK: return deadlock();
    case CC_CPU_DONE: return forget_shadow();
  }
}

const long* cc_check_report(size_t* count) { return *count = report.size(), report.data(); }

void cc_check_at(unsigned line) { running().line = line; }
long cc_check_last_line() { return running().line; }
void cc_check_enter(unsigned line) { running().calls.push_back(running().line = line); }
void cc_check_leave() { running().calls.pop_back(); }
void cc_check_return_early() { running().returns_early = true; }
void cc_check_raise() { has_raised = true; }
void cc_check_fence(int scope) { fence(running(), Scope(scope)); }

void cc_check_out_of_bounds(const void* data, long index, long axis, long extent) {
  has_raised = false;  // The access must not happen.
  fault(OUT_OF_BOUNDS, party(READS, running()), {}, (size_t)data, index, axis, extent);
}

void cc_check_read(unsigned line, const void* place, size_t bytes) {
  size_t address = (size_t)place;
  Page* page = recent_page(address);
  if (page && page->space == ONLY_READ && !is_poison(address)) return;
  const Thread& self = running();
  Cell* cell = own_cell(page, address, bytes, self);
  if (!cell || is_poison(address)) return read_value(line, address, bytes);
  cell->reads.stamps[0] = {self.number, now}, cell->reads.lines[0] = line ? line : self.line;
}

// A record may have padding, which nothing ever writes.
void cc_check_copy(unsigned line, const void* place, size_t bytes) {
  read(line, page_of((size_t)place), (size_t)place, bytes, false);
}

void cc_check_write(unsigned line, const void* place, size_t bytes) {
  size_t address = (size_t)place;
  const Thread& self = running();
  Cell* cell = own_cell(recent_page(address), address, bytes, self);
  if (!cell) return write(line, address, bytes);
  *cell = {{self.number, now}, {}, (unsigned short)(line ? line : self.line), false};
}

void cc_check_has_value(unsigned line, const void* place, size_t bytes) {
  note_visit(page_of((size_t)place), running(), UPDATES, line, (size_t)place);
  each_cell((size_t)place, bytes, [&](Page& page, size_t index, size_t address) { require_written(page, index, address, line); });
}

// This and the next come after their operation, during which other threads may have run.
void cc_check_atomic(unsigned line, const void* place, size_t bytes, bool uses_old_value) {
  Thread& self = running();
  line = line ? line : self.line;
  note_visit(page_of((size_t)place), self, UPDATES, line, (size_t)place);
  if (uses_old_value) acquire(self, (size_t)place);
  each_cell((size_t)place, bytes, [&](Page& page, size_t index, size_t address) {
    Cell& cell = page.cells[index];
    cell.is_unwritten = false;
    if (page.space == PRIVATE) return;
    require_after(cell.write, cell.write_line, WRITES, UPDATES, self, line, address);
    require_after(cell.reads, READS, UPDATES, self, line, address);
    if (!page.atomics) page.atomics = finer<Pair>(nullptr, 0, page.shift);
    if (uses_old_value) page.atomics[index] = {};  // It has seen them, so they are before it.
    remember(page.atomics[index], self, line);
  });
  release(self, (size_t)place);
}

void cc_check_volatile(unsigned line, const void* place, size_t bytes) {
  Thread& self = running();
  acquire(self, (size_t)place);
  each_cell((size_t)place, bytes, [&](Page& page, size_t index, size_t address) {
    const Cell& cell = page.cells[index];
    if (page.space != PRIVATE) require_after(cell.write, cell.write_line, WRITES, READS, self, line, address);
  });
}

// Code with no probes may write any of the array that this points into.
void cc_check_lend(const void* place) {
  size_t address = (size_t)place;
  auto lend = [&](size_t start, Array& array) {
    if (start <= address && address < array.end && array.lent < running().block->barrier)
      mark(start, array.end, false, false), array.lent = now;
  };
  Space space = page_of(address).space;
  if (space == SHARED)
    for (auto& [start, array] : lasting_arrays) lend(start, array);
  else if (auto after = private_arrays.upper_bound(address); space == PRIVATE && after != private_arrays.begin())
    --after, lend(after->first, after->second);
}

void cc_check_array(unsigned label, int kind, const void* data, long itemsize, const long* words, int ndim) {
  if (last_declared.size() <= label) last_declared.resize(label + 1);
  if (kind < LOCAL_ARRAY && std::exchange(last_declared[label], data) == data) return;
  size_t start = (size_t)data, low = start, high = start + itemsize;
  for (int axis = 0; axis < ndim; axis++) (words[ndim + axis] < 0 ? low : high) += (words[axis] - 1) * words[ndim + axis];
  if (std::count(words, words + ndim, 0)) low = high = start;
  if (kind >= LOCAL_ARRAY) {
    private_arrays.erase(private_arrays.upper_bound(start), private_arrays.upper_bound(std::max(start, high - 1)));
    Array& array = private_arrays[start];
    array.label = label, array.end = high, array.lent = 0, array.words.assign(words, words + 2 * ndim);
    return mark(start, high, true, true);
  }
  for (auto& [other, array] : lasting_arrays)
    if (other == start && array.label == label) return;
  lasting_arrays.push_back({start, {label, high, {words, words + 2 * ndim}}});
  if (kind != SHARED_ARRAY) arguments.push_back({low, high, kind == WRITTEN_ARGUMENT});
}
}
