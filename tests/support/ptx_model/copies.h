// Asynchronous copies and their barriers. A copy spoils its destination when it starts, and delivers
// only when it is waited for, so that code which is early or late gets a wrong answer.
namespace ptx {

inline bool has_failed;
inline void require(bool holds, const char* rule) {
  if (!holds && !has_failed) printf("PTX MODEL: %s (thread %u)\n", rule, threadIdx.x);
  has_failed |= !holds;
}

inline unsigned char* shared(unsigned address, unsigned bytes = 1) {
  const bool is_inside = address + bytes <= cc_cpu->dynamic - cc_cpu->shared + cc_cpu->dynamic_bytes;
  require(is_inside, "an address is outside shared memory");
  return (unsigned char*)cc_cpu->shared + (is_inside ? address : 0);
}

inline void give_way() { for (int i = 0; i < 256; i++) cc_cpu_pause(); }

// Lets warps drift apart, as they do on a GPU.
inline void dawdle() {
  static unsigned calls[1024];
  const unsigned mixed = (calls[threadIdx.x]++ / 4 * 40503 + threadIdx.x / 32 * 9973) * 2654435761U;
  for (int turn = 0; mixed >> 30 == 0 && turn < 24; turn++) give_way();
}

template <class Done> void spin_until(Done is_done) {
  for (int turn = 0; !has_failed && !is_done(); turn++) require(turn < 5000, "a wait never ends"), give_way();
}

// Some registers that an instruction names in braces.
struct Registers {
  int count;
  unsigned* at[128];
  template <class... T> Registers(T&... each) : count(sizeof...(T)), at{(unsigned*)&each...} {}
  unsigned& operator[](int n) const { return *at[n]; }
};

// What one thread has started, in groups that end in order.
template <class Item> struct Queue {
  struct Node { Item item; unsigned group; Node* next; } *first, *last;
  unsigned committed;
  void add(Item item) {
    Node* node = (Node*)__builtin_malloc(sizeof(Node));
    *node = {item, committed, nullptr};
    last = (first ? last->next : first) = node;
  }
  template <class Visit> void visit(unsigned pending, Visit each) {
    for (Node* node = first; node && node->group + pending < committed; node = node->next) each(node->item);
  }
  template <class Visit> void finish(unsigned pending, Visit each) {
    while (Node* node = first) {
      if (node->group + pending >= committed) break;
      each(node->item), first = node->next, __builtin_free(node);
    }
  }
};

// cp.async

struct Copy { unsigned to, bytes; const void* from; };
inline Queue<Copy> copies[1024];

inline void is_global(unsigned& result, const void* place) {
  result = (const char*)place < cc_cpu->shared || (const char*)place >= cc_cpu->dynamic + cc_cpu->dynamic_bytes;
}
inline void copy(unsigned to, const void* from, int size, unsigned bytes) {
  unsigned is_allowed;
  is_global(is_allowed, from);
  require(is_allowed && size == 16 && bytes <= 16 && (to | (Wide)from) % 16 == 0, "cp.async takes 16 aligned bytes of global memory");
  __builtin_memset(shared(to, 16), 0xff, 16);
  copies[threadIdx.x].add({to, bytes, from});
}
inline void copy_commit() { copies[threadIdx.x].committed++; }
inline void copy_wait(unsigned pending) {
  dawdle();
  copies[threadIdx.x].finish(pending, [](Copy copy) {
    __builtin_memset(shared(copy.to), 0, 16), __builtin_memcpy(shared(copy.to), copy.from, copy.bytes % 17);
  });
}

// The copy engine. On the CPU target, the launcher writes a tensor map as this.

struct Map { Wide data; unsigned rank, itemsize, swizzle, box[5]; Wide extents[5], strides[5]; };

struct Box {
  Map map;
  int at[5];
  unsigned address;
  unsigned char* snapshot;

  static Box of(int rank, Wide map, const Registers& at, unsigned address) {
    Box box = {*(const Map*)map, {}, address, nullptr};
    for (int axis = 0; axis < at.count; axis++) box.at[axis] = at[axis];
    require(rank == at.count && rank == box.map.rank, "an instruction's rank is that of its map");
    require(address % 128 == 0 && box.at[0] * box.map.itemsize % 16 == 0, "a box is misaligned");
    require(!box.map.swizzle || box.map.box[0] * box.map.itemsize == box.map.swizzle, "a box is as wide as its swizzle");
    return box;
  }
  unsigned bytes() const {
    unsigned total = map.itemsize;
    for (unsigned axis = 0; axis < map.rank; axis++) total *= map.box[axis];
    return total;
  }
  // Visits each element's offset in the box, its shared memory, and its global memory or null.
  template <class Visit> void visit(Visit each) const {
    for (unsigned offset = 0; offset < bytes(); offset += map.itemsize) {
      unsigned char* place = (unsigned char*)map.data;
      for (unsigned axis = 0, rest = offset / map.itemsize; axis < map.rank; rest /= map.box[axis++]) {
        const Wide position = (long long)at[axis] + rest % map.box[axis];
        place = place && position < map.extents[axis] ? place + position * map.strides[axis] : nullptr;
      }
      each(offset, shared(swizzled(address + offset, map.swizzle), map.itemsize), place);
    }
  }
};

struct Barrier {
  bool is_valid;
  unsigned block, count, missing, phase;
  int bytes;
  Queue<Box> loads;
  void advance() { if (!missing && !bytes) phase++, missing = count; }
};
inline Barrier barriers[256 * 1024 / 8];
const Wide BARRIER_MARK = 0xba771e7ba771e700;

inline unsigned block_number() { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z); }
inline Barrier& barrier(unsigned address) {
  require(barriers[address / 8].is_valid && *(Wide*)shared(address, 8) == BARRIER_MARK, "a barrier is not initialised, or was overwritten");
  return barriers[address / 8];
}
inline void barrier_init(unsigned address, unsigned count) {
  Barrier& made = barriers[address / 8];
  require(address % 8 == 0 && !(made.is_valid && made.block == block_number()), "a barrier is initialised twice");
  made = {true, block_number(), count, count};
  *(Wide*)shared(address, 8) = BARRIER_MARK;
}
inline void barrier_end(unsigned address) {
  Barrier& ended = barrier(address);
  require(!ended.loads.first && ended.missing == ended.count, "a barrier ends in the middle of a phase");
  ended.is_valid = false;
}
inline void barrier_arrive(unsigned address, unsigned bytes = 0) {
  dawdle();
  Barrier& own = barrier(address);
  require(own.missing > 0, "too many threads arrive at a barrier");
  own.bytes += bytes, own.missing--, own.advance();
}
inline void barrier_wait(unsigned address, unsigned parity) {
  dawdle();
  spin_until([&] {
    Barrier& own = barrier(address);
    if (own.phase % 2 != parity) return true;
    own.loads.committed++;
    own.loads.finish(0, [&](const Box& box) {
      box.visit([&](unsigned, unsigned char* to, unsigned char* from) {
        for (unsigned byte = 0; byte < box.map.itemsize; byte++) to[byte] = from ? from[byte] : 0;
      });
      own.bytes -= box.bytes(), own.advance();
    });
    return own.phase % 2 != parity;
  });
}

inline void bulk_load(int rank, unsigned to, Wide map, const Registers& at, unsigned address) {
  const Box box = Box::of(rank, map, at, to);
  __builtin_memset(shared(to, box.bytes()), 0xff, has_failed ? 0 : box.bytes());
  barrier(address).loads.add(box);
}

inline Queue<Box> stores[1024];

inline void bulk_store(int rank, Wide map, const Registers& at, unsigned from) {
  Box box = Box::of(rank, map, at, from);
  for (int axis = 0; axis < rank; axis++) require(box.at[axis] >= 0, "a store starts before its array");
  require(box.map.extents[0] * box.map.itemsize % 16 == 0, "a store may end inside a piece of 16 bytes");
  box.snapshot = (unsigned char*)__builtin_malloc(box.bytes());
  box.visit([&](unsigned offset, unsigned char* from, unsigned char*) { __builtin_memcpy(box.snapshot + offset, from, box.map.itemsize); });
  stores[threadIdx.x].add(box);
}
inline void bulk_commit() { stores[threadIdx.x].committed++; }
inline void check_read(unsigned pending) {
  stores[threadIdx.x].visit(pending, [](Box& box) {
    if (box.map.swizzle != ~0U) box.visit([&](unsigned offset, unsigned char* from, unsigned char*) {
      require(!__builtin_memcmp(box.snapshot + offset, from, box.map.itemsize), "shared memory changed under a store");
    });
    box.map.swizzle = ~0U;  // It has been read.
  });
}
inline void bulk_wait(unsigned pending) {
  check_read(pending);
  stores[threadIdx.x].finish(pending, [](const Box& box) {
    box.visit([&](unsigned offset, unsigned char*, unsigned char* to) { if (to) __builtin_memcpy(to, box.snapshot + offset, box.map.itemsize); });
    __builtin_free(box.snapshot);
  });
}
// Only a thread that ends waits for every read, and the kernel's end then completes its stores.
inline void bulk_wait_read(unsigned pending) { pending ? check_read(pending) : bulk_wait(0); }

}  // namespace ptx
