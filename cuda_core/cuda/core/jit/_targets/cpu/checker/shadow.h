// For each element of memory, the accesses that a later one could race with.
#pragma once
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "order.h"

namespace {

const size_t PAGE = 4096, WIDEST = 3;  // A cell stands for at most 2**WIDEST bytes.
enum Space { GLOBAL, SHARED, PRIVATE, ONLY_READ };

// Of many accesses that have no order among them, two are kept: the first, and one as far from it
// in the grid as any. A barrier or a warp operation that orders a thread after both covers all.
struct Pair {
  Stamp stamps[2];
  unsigned short lines[2];
} __attribute__((packed, aligned(4)));
struct Cell {
  Stamp write;
  Pair reads;
  unsigned short write_line;
  bool is_unwritten;
};

struct Page {
  size_t number;
  Space space;
  unsigned shift;  // the logarithm of the bytes of a cell, which is the least access so far
  Cell* cells;
  Pair* atomics;
  Block* owner;  // of shared memory
};

// Shadow memory is handed out in order, and all taken back when the launch ends.
class Arena {
  static const size_t CHUNK = 16 << 20, KEPT_CHUNKS = 8;
  std::vector<char*> chunks;
  size_t used = 0;

 public:
  void* zeros(size_t bytes) {
    if (used % CHUNK + bytes > CHUNK) used += CHUNK - used % CHUNK;
    if (used / CHUNK == chunks.size()) {
      char* chunk = (char*)aligned_alloc(2 << 20, CHUNK);
      if (!chunk) cc_cpu_fail(CC_CPU_NO_MEMORY);
      madvise(chunk, CHUNK, MADV_HUGEPAGE), chunks.push_back(chunk);
    }
    char* start = chunks[used / CHUNK] + used % CHUNK;
    used += bytes;
    return memset(start, 0, bytes);
  }
  void reset() {
    for (used = 0; chunks.size() > KEPT_CHUNKS; chunks.pop_back()) free(chunks.back());
  }
} arena;

struct Extent { size_t start, end; bool is_written; };
std::vector<Extent> arguments;
std::unordered_map<size_t, Page> pages;
std::vector<Page*> shared_pages;
Page no_page = {~size_t(0)};
Page* recent_pages[4096];

// Returns the resident block whose shared memory has this address, if there is one.
Block* owner_of(size_t address) {
  size_t rank = (address - ((size_t)cc_cpu->shared - cc_cpu->rank * cc_cpu->block_bytes)) / cc_cpu->block_bytes;
  return rank < blocks.size() ? &blocks[rank] : nullptr;
}

Space space_of(size_t address) {
  if (owner_of(address)) return SHARED;
  if ((size_t)__builtin_frame_address(0) <= address && address < (size_t)cc_cpu->stack_top) return PRIVATE;
  size_t start = address / PAGE * PAGE;
  Space space = GLOBAL;
  for (const Extent& each : arguments) {
    if (each.end <= start || start + PAGE <= each.start) continue;
    if (each.is_written) return GLOBAL;
    space = ONLY_READ;
  }
  return space;
}

__attribute__((noinline)) Page& find_page(size_t address) {
  auto [found, is_new] = pages.try_emplace(address / PAGE);
  Page& page = found->second;
  if (is_new) page = {address / PAGE, space_of(address), WIDEST + 1};
  if (is_new && page.space == SHARED) page.owner = owner_of(address), shared_pages.push_back(&page);
  return *(recent_pages[page.number % std::size(recent_pages)] = &page);
}

INLINE Page* recent_page(size_t address) {
  Page* page = recent_pages[address / PAGE % std::size(recent_pages)];
  return page->number == address / PAGE ? page : nullptr;
}

inline Page& page_of(size_t address) {
  Page* page = recent_page(address);
  return page ? *page : find_page(address);
}

void clear_shared(Page& page) {
  if (page.cells) std::fill_n(page.cells, PAGE >> page.shift, Cell{{}, {}, 0, true});
  if (page.atomics) std::fill_n(page.atomics, PAGE >> page.shift, Pair{});
}

template <class T> T* finer(const T* old, unsigned from, unsigned to) {
  T* made = (T*)arena.zeros((PAGE >> to) * sizeof(T));
  for (size_t i = 0; old && i < PAGE >> to; i++) made[i] = old[i >> (from - to)];
  return made;
}

__attribute__((noinline)) void refine(Page& page, unsigned shift) {
  bool is_new = !page.cells;
  page.cells = finer(page.cells, page.shift, shift);
  if (page.atomics) page.atomics = finer(page.atomics, page.shift, shift);
  page.shift = shift;
  if (is_new && page.space == SHARED) clear_shared(page);
}

// Calls visit(page, index of the cell, its address) for each cell of these bytes.
template <class Visit> __attribute__((noinline)) void each_cell(size_t address, size_t bytes, Visit visit) {
  unsigned shift = __builtin_ctzl(address | bytes | 1 << WIDEST);
  for (size_t end = address + bytes; address < end;) {
    Page& page = page_of(address);
    if (shift < page.shift) refine(page, shift);
    visit(page, address % PAGE >> page.shift, address);
    address += size_t(1) << page.shift;
  }
}

INLINE bool is_one_cell(const Page& page, size_t address, size_t bytes) {
  return bytes == size_t(1) << page.shift && !(address & (bytes - 1)) && page.cells;
}

// The same for an access, which is nearly always one whole cell.
template <class Visit> INLINE void cells_of_access(Page& page, size_t address, size_t bytes, Visit visit) {
  if (!is_one_cell(page, address, bytes)) return each_cell(address, bytes, visit);
  visit(page, address % PAGE >> page.shift, address);
}

INLINE void remember(Pair& pair, const Thread& self, unsigned line) {
  int slot = 1;
  if (is_before(pair.stamps[0], self)) slot = 0;
  else if (!is_before(pair.stamps[1], self)) {
    unsigned first = pair.stamps[0].thread - self.block->first, second = pair.stamps[1].thread - self.block->first;
    bool second_is_far = second >= block_threads || second / 32 != first / 32;
    if (first < block_threads && second_is_far) return;
  }
  pair.stamps[slot] = {self.number, now}, pair.lines[slot] = line;
}

void forget_shadow() {
  pages.clear(), shared_pages.clear(), arguments.clear(), arena.reset();
  std::fill(std::begin(recent_pages), std::end(recent_pages), &no_page);
}

}  // namespace
