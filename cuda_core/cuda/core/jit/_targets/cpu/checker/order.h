// Which accesses happen before a thread's present point. One clock serves the whole launch, and
// ticks at each synchronisation. So what a thread knows is, for some groups of threads, a time
// before which all of their accesses are ordered before its own.
#pragma once
#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include "../target.h"

#define INLINE inline __attribute__((always_inline))

namespace {

typedef unsigned Time;
struct Stamp {
  unsigned thread;  // its number in the grid
  Time time;        // 0 if there was no access
};
enum Scope { IN_BLOCK, IN_DEVICE };

// What has been published through one address, by a fence and then an atomic.
struct Channel;
typedef std::unordered_map<Channel*, Time> Acquired;
struct Channel {
  std::unordered_map<unsigned, Time> threads, blocks;
  Acquired inherited;
  unsigned long search;  // the last that came here, and how late it was allowed to look
  Time searched;
};

struct Known { Time own, block, lanes[32]; };
struct Warp { Acquired acquired; };
struct Block {
  unsigned number, first;  // `first` is the number of its thread 0
  Time barrier, fenced;
  Acquired acquired;
};
struct Thread {
  unsigned number, line;
  bool has_ended, returns_early, has_fence[2], fence_is_new;
  Block* block;
  Warp* warp;
  Time lanes[32];
  Known at_fence[2];
  Acquired acquired;
  std::vector<unsigned> calls;  // the lines of the calls that it is in, of functions with barriers
};

Time now, grid_barrier, cluster_barrier;
unsigned block_threads;
std::vector<Block> blocks;  // those that are resident, as are the warps and threads
std::vector<Warp> warps;
std::vector<Thread> threads;
std::map<std::pair<size_t, unsigned>, Channel> channels;  // by address, and 1 + block or 0

Time tick() {
  if (!++now) cc_cpu_fail(CC_CPU_TOO_LONG);
  return now;
}

void merge(Acquired& into, const Acquired& from) {
  for (auto [channel, time] : from) into[channel] = std::max(into[channel], time);
}

bool covers(const std::unordered_map<unsigned, Time>& times, unsigned who, Time time) {
  auto found = times.find(who);
  return found != times.end() && time < found->second;
}

__attribute__((noinline)) bool has_acquired(const Thread& self, Stamp stamp) {
  static unsigned long search;
  static std::vector<std::pair<Channel*, Time>> work;
  search++, work.clear();
  for (const Acquired* each : {&std::as_const(self.block->acquired), &std::as_const(self.warp->acquired), &self.acquired})
    work.insert(work.end(), each->begin(), each->end());
  while (!work.empty()) {
    auto [channel, until] = work.back();
    work.pop_back();
    if (until <= stamp.time || (channel->search == search && until <= channel->searched)) continue;
    channel->search = search, channel->searched = until;
    if (covers(channel->threads, stamp.thread, stamp.time)) return true;
    if (covers(channel->blocks, stamp.thread / block_threads, stamp.time)) return true;
    for (auto [other, time] : channel->inherited) work.push_back({other, std::min(time, until)});
  }
  return false;
}

INLINE bool is_plainly_before(Stamp stamp, const Thread& self) { return stamp.time < grid_barrier || stamp.thread == self.number; }

INLINE bool is_before(Stamp stamp, const Thread& self) {
  if (is_plainly_before(stamp, self)) return true;
  unsigned rank = stamp.thread - self.block->first, own = self.number - self.block->first;
  if (rank < block_threads) {
    if (stamp.time < self.block->barrier) return true;
    if (rank / 32 == own / 32 && stamp.time < self.lanes[rank % 32]) return true;
  }
  if (stamp.time < cluster_barrier && stamp.thread >= blocks[0].first) return true;
  return !channels.empty() && has_acquired(self, stamp);
}

void fence(Thread& self, Scope scope) {
  Known known = {tick(), self.block->barrier};
  std::copy_n(self.lanes, 32, known.lanes);
  self.at_fence[scope] = known, self.has_fence[scope] = true;
  self.fence_is_new |= scope == IN_DEVICE;
}

// Threads often fence, meet, and leave the atomic to one of them. So a fence that is new at a
// meeting counts as one just after it, by all.
void meet_in_warp(Thread* lane0, unsigned lanes) {
  Time joined[32] = {}, time = tick();
  bool has_fence = false;
  for (unsigned rest = lanes; rest; rest &= rest - 1) {
    Thread& member = lane0[__builtin_ctz(rest)];
    for (int lane = 0; lane < 32; lane++) joined[lane] = std::max(joined[lane], member.lanes[lane]);
    joined[__builtin_ctz(rest)] = time, has_fence |= member.fence_is_new;
    if (!member.acquired.empty()) merge(member.warp->acquired, member.acquired), member.acquired.clear();
  }
  for (unsigned rest = lanes; rest; rest &= rest - 1) {
    Thread& member = lane0[__builtin_ctz(rest)];
    std::copy_n(joined, 32, member.lanes);
    if (has_fence) fence(member, IN_DEVICE), member.fence_is_new = false;
  }
}

void meet_in_block(Block& block) {
  block.barrier = tick();
  Thread* first = &threads[(&block - blocks.data()) * block_threads];
  for (Thread* member = first; member < first + block_threads; member++) {
    if (member->fence_is_new) block.fenced = block.barrier, member->fence_is_new = false;
    for (Acquired* each : {&member->acquired, &member->warp->acquired})
      if (!each->empty()) merge(block.acquired, *each), each->clear();
  }
}

// The resident blocks are a cluster, which is to them what a block is to its warps.
void meet_in_cluster() {
  cluster_barrier = tick();
  Acquired acquired;
  bool has_fence = false;
  for (Block& block : blocks) meet_in_block(block), merge(acquired, block.acquired), has_fence |= block.fenced == block.barrier;
  for (Block& block : blocks) block.acquired = acquired, block.fenced = has_fence ? block.barrier : block.fenced;
}

void publish(const Thread& self, Channel& channel, const Known* known, Time block_time) {
  auto raise = [](Time& time, Time later) { time = std::max(time, later); };
  if (known) {
    unsigned lane0 = self.number - (self.number - self.block->first) % 32;
    raise(channel.threads[self.number], known->own), raise(block_time, known->block);
    for (int lane = 0; lane < 32; lane++)
      if (known->lanes[lane] > block_time) raise(channel.threads[lane0 + lane], known->lanes[lane]);
  }
  raise(channel.blocks[self.block->number], block_time);
  if (cluster_barrier && cluster_barrier < block_time)
    for (const Block& block : blocks) raise(channel.blocks[block.number], cluster_barrier);
  merge(channel.inherited, self.block->acquired), merge(channel.inherited, self.warp->acquired);
  merge(channel.inherited, self.acquired);
}

void release(const Thread& self, size_t address) {
  const Known* known = self.has_fence[IN_DEVICE] ? &self.at_fence[IN_DEVICE] : nullptr;
  if (known || self.block->fenced) publish(self, channels[{address, 0}], known, self.block->fenced);
  if (self.has_fence[IN_BLOCK])
    publish(self, channels[{address, 1 + self.block->number}], &self.at_fence[IN_BLOCK], 0);
}

void acquire(Thread& self, size_t address) {
  if (channels.empty()) return;
  for (unsigned within : {0U, 1 + self.block->number})
    if (auto found = channels.find({address, within}); found != channels.end())
      self.acquired[&found->second] = tick();
}

void start_order(unsigned resident_blocks, unsigned size) {
  block_threads = size, now = grid_barrier = 1;
  unsigned block_warps = (size + 31) / 32;
  blocks.assign(resident_blocks, {}), warps.assign(resident_blocks * block_warps, {});
  threads.assign(resident_blocks * size, {}), channels.clear();
  for (unsigned i = 0; i < threads.size(); i++)
    threads[i].block = &blocks[i / size], threads[i].warp = &warps[i / size * block_warps + i % size / 32];
}

// The times that an earlier block has left are before every access of this one, and so say nothing.
void start_blocks(unsigned first) {
  tick(), cluster_barrier = 0;
  for (Block& block : blocks) block = {first, first * block_threads, now, 0}, first++;
  for (Warp& warp : warps) warp.acquired = Acquired();
  unsigned number = blocks[0].first;
  for (Thread& thread : threads) {
    thread.number = number++;
    thread.has_ended = thread.returns_early = false;
    thread.has_fence[IN_BLOCK] = thread.has_fence[IN_DEVICE] = thread.fence_is_new = false;
    if (!thread.acquired.empty()) thread.acquired.clear();
  }
}

}  // namespace
