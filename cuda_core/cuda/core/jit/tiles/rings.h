// Streams of tiles from sm_80: a ring of stages in shared memory, filled ahead of their use.

// The tiles that lie one after another from a window on, going down or else to the right.
template <class Staged, class Window, bool goes_down, int box_height> struct cc_source {
  static constexpr u32 bytes = Staged::bytes, copied_bytes = Staged::height * Staged::row_bytes;
  static constexpr int down = goes_down ? Staged::height : 0, right = goes_down ? 0 : Staged::width;
  Window window;

  template <int threads> cc_inline void copy(u32 to, i64 step) const {
    cc_copy_in<threads>(Staged{to}, window.moved(step * down, step * right));
  }
#ifdef CC_TILES_HOPPER
  cc_inline bool suits_map() const { return window.suits_map(); }
  cc_inline void bulk_copy(u32 to, u32 step, u32 barrier) const {
    constexpr int box_width = Staged::span / sizeof(typename Staged::element);
    const Window first = window.moved(i64(step) * down, i64(step) * right);
    cc_each(panel, Staged::width / box_width) cc_each(box, Staged::height / box_height)
      first.bulk_load(to + panel * Staged::panel + box * box_height * Staged::span, box * box_height, panel * box_width, barrier);
  }
#endif
};

template <class First, class Rest> struct cc_sources {
  static constexpr u32 bytes = First::bytes + Rest::bytes, copied_bytes = First::copied_bytes + Rest::copied_bytes;
  First first;
  Rest rest;

  template <int threads> cc_inline void copy(u32 to, i64 step) const {
    first.template copy<threads>(to, step);
    rest.template copy<threads>(to + First::bytes, step);
  }
#ifdef CC_TILES_HOPPER
  cc_inline bool suits_map() const { return first.suits_map() && rest.suits_map(); }
  cc_inline void bulk_copy(u32 to, u32 step, u32 barrier) const {
    first.bulk_copy(to, step, barrier);
    rest.bulk_copy(to + First::bytes, step, barrier);
  }
#endif
};

// A round calls `take` at its start. On Hopper it also calls `refill`, once the products of the
// round before have ended.
//
// With the copy engine, groups of warps never wait for each other. Each warp says when it has done
// with a stage, and the last to do so starts the next load into it. A lone group goes in step
// anyway, and a barrier costs it less. With no engine all threads copy, between barriers.
template <class Sources, int stages, int threads, bool is_bulk, bool is_only_bulk> struct cc_ring {
  Sources sources;
  u32 steps, address, control;  // control: two barriers and a counter for each stage
  u32 asked;                    // how many steps have been started
  bool has_maps;

  cc_inline u32 stage(u32 step) const { return address + step % stages * Sources::bytes; }
  cc_inline void copy(u32 step) const {
    if (step < steps) sources.template copy<threads>(stage(step), step);
    cc_copy_commit();
  }

#ifndef CC_TILES_HOPPER
  cc_inline void open() { cc_rolled for (u32 step = 0; step + 1 < stages; step++) copy(step); }

  cc_inline u32 take(u32 step) {
    if constexpr (stages == 1) {
      __syncthreads();
      copy(step);
    }
    cc_copy_wait<(stages > 1 ? stages - 2 : 0)>();
    __syncthreads();
    if constexpr (stages > 1) copy(step + stages - 1);
    return stage(step);
  }

  cc_inline void drain() { cc_copy_wait<0>(); }
  cc_inline void close() {
    drain();
    __syncthreads();
  }
#else
  cc_inline u32 full(u32 step) const { return control + step % stages * 32; }
  cc_inline u32 empty(u32 step) const { return full(step) + 8; }
  cc_inline u32& leavers(u32 step) const { return cc_at<u32>(full(step) + 16); }
  static constexpr bool is_in_step = threads <= 128;
  cc_inline bool uses_maps() const { return is_only_bulk || (is_bulk && has_maps); }
  static cc_inline u32 parity(u32 step) { return step / stages % 2; }

  cc_inline void bulk_copy(u32 step) const {
    cc_barrier_expect(full(step), Sources::copied_bytes);
    sources.bulk_copy(stage(step), step, full(step));
  }

  cc_inline void open() {
    if constexpr (is_bulk && !is_only_bulk) has_maps = sources.suits_map();
    if (!uses_maps()) return;
    asked = steps < stages ? steps : stages;
    if (cc_tile_warp == 0 && cc_elect()) {
      cc_each(step, stages) {
        cc_barrier_init(full(step), 1);
        if constexpr (!is_in_step) cc_barrier_init(empty(step), threads / 32), leavers(step) = 0;
      }
      cc_proxy_fence();
      if constexpr (is_bulk) cc_rolled for (u32 step = 0; step < asked; step++) bulk_copy(step);
    }
    __syncthreads();
  }

  cc_inline u32 take(u32 step) {
    if (uses_maps()) {
      cc_barrier_wait(full(step), parity(step));
      __syncwarp();
    } else if constexpr (!is_only_bulk) {
      // The product of the step before may still run, so its stage is left alone. That of the one
      // before it has ended in each warp that is at this barrier.
      constexpr int ahead = stages > 2 ? stages - 2 : 0;
      __syncthreads();
      cc_rolled while (asked <= step + ahead) copy(asked++);
      cc_copy_wait<ahead>();
      cc_tile_sync();
    }
    return stage(step);
  }

  cc_inline void refill(u32 step) {
    if constexpr (is_bulk) if (uses_maps() && step > 0 && asked < steps) {
      bool is_last = is_in_step && cc_tile_warp == 0;
      if constexpr (is_in_step) __syncthreads();
      else __syncwarp();
      if (!is_in_step && cc_elect()) {
        cc_barrier_arrive(empty(asked));
        is_last = atomicInc(&leavers(asked), threads / 32 - 1) == threads / 32 - 1;
      }
      // After a vote the assembler knows that the warp stays together, and keeps the whole loop in
      // its uniform registers. A wait by one lane would cost every round hundreds of cycles.
      if (__any_sync(~0U, is_last)) {
        if constexpr (!is_in_step) cc_barrier_wait(empty(asked), parity(asked) ^ 1);
        if (cc_elect()) bulk_copy(asked);
      }
      asked++;
    }
  }

  // A loop that is left early has loads under way.
  cc_inline void drain() {
    cc_group_wait<0>();
    if (!uses_maps()) return cc_copy_wait<0>();
    cc_rolled for (u32 step = asked > stages ? asked - stages : 0; step < asked; step++) cc_barrier_wait(full(step), parity(step));
  }

  cc_inline void close() {
    drain();
    cc_tile_sync();
    if (uses_maps() && cc_tile_warp == 0 && cc_elect()) cc_each(step, stages) {
      cc_barrier_end(full(step));
      if constexpr (!is_in_step) cc_barrier_end(empty(step));
    }
  }
#endif
};
