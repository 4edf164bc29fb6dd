// Tiles in registers and in shared memory, on every path. An address is an offset in shared memory.
// Scratch memory is free whenever an operation starts, because each one ends with cc_tile_sync.

#define cc_each(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define cc_rolled _Pragma("unroll 1")
#define cc_inline __device__ __forceinline__
#define cc_tile_lane (threadIdx.x % 32)
#define cc_tile_warp (threadIdx.x / 32)

#ifndef CC_CPU
cc_inline u32 cc_tile_address(const void* place) { return (u32)__cvta_generic_to_shared(place); }
template <class T> cc_inline T& cc_at(u32 address) { return *(T*)__cvta_shared_to_generic(address); }
#else
inline u32 cc_tile_address(const void* place) { return (const char*)place - cc_cpu->shared; }
template <class T> T& cc_at(u32 address) { return *(T*)(cc_cpu->shared + address); }
#endif

// On Hopper the copy engine and the tensor cores reach shared memory through a proxy of their own.
cc_inline void cc_proxy_fence() {
#ifdef CC_TILES_HOPPER
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

cc_inline void cc_finish_stores() {
#ifdef CC_TILES_HOPPER
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
#endif
}

// Not every path has each of these barriers, so the checker must not count on one for other code.
cc_inline void cc_tile_sync() {
  cc_proxy_fence();
#ifndef CC_CPU
  __syncthreads();
#else
  cc_cpu_unseen_barrier(0);
#endif
}

template <bool is_first, class A, class B> struct cc_choose { typedef A type; };
template <class A, class B> struct cc_choose<false, A, B> { typedef B type; };

// One thread's part of an M x N tile, in the order of the tensor cores' accumulators. Strips of 16
// rows go to the W warps in turn. Of each 8 x 8 square, a lane has two neighbours in one row.
// An axis of extent 1 is repeated in all of the threads that would share it.
template <class T, int M, int N, int W> struct cc_tile {
  typedef T element;
  static constexpr int height = M, width = N, warps = W;
  static constexpr int rows = M == 1 ? 1 : (M + 16 * W - 1) / (16 * W) * 2, columns = N == 1 ? 1 : N / 4;
  static constexpr bool is_packed = sizeof(T) == 2 && N > 1;
  static constexpr int count = rows * columns / (is_packed ? 2 : 1);
  typename cc_choose<is_packed, u32, T>::type at[count];

  static cc_inline int row(int i) { return M == 1 ? 0 : 16 * (cc_tile_warp + i / 2 * W) + i % 2 * 8 + cc_tile_lane / 4; }
  static cc_inline int column(int j) { return N == 1 ? 0 : j / 2 * 8 + cc_tile_lane % 4 * 2 + j % 2; }
  // Where the strips do not go round, the last warps have rows that are not in the tile.
  static cc_inline bool has(int i) { return M == 1 || M % (16 * W) == 0 || row(i) < M; }
  static cc_inline int own_rows() {
    int count = 0;
    cc_each(i, rows) count += has(i);
    return count;
  }
  // Of the threads that repeat an element, one speaks for it.
  static cc_inline bool is_owner() { return (M > 1 || threadIdx.x < 4) && (N > 1 || cc_tile_lane % 4 == 0); }
  static cc_inline int number(int i, int j) {
    return N == 1 ? (M == 1 ? 0 : i) : M == 1 ? j : (i / 2 * columns + j / 2 * 2 + i % 2) * 2 + j % 2;
  }

  cc_inline void clear() { cc_each(n, count) at[n] = {}; }
  cc_inline T get(int i, int j) const {
    if constexpr (is_packed) return cc_bitcast<T>(u16(at[number(i, j) / 2] >> j % 2 * 16));
    else return at[number(i, j)];
  }
  // The element must be clear.
  cc_inline void set(int i, int j, T value) {
    if constexpr (is_packed) at[number(i, j) / 2] |= u32(cc_bitcast<u16>(value)) << j % 2 * 16;
    else at[number(i, j)] = value;
  }
};

// An R x C tile in shared memory: panels of up to 128 bytes a row, one after another. Within eight
// rows the pieces of 16 bytes are swizzled as the copy engine does it, which spreads a column over
// all of the banks.
template <class T, int R, int C> struct cc_staged {
  typedef T element;
  static constexpr int height = R, width = C;
  static constexpr u32 row_bytes = C * sizeof(T), span = (row_bytes | 128) & -(row_bytes | 128);
  static constexpr u32 panel = R * span, bytes = (R * row_bytes + 1023) / 1024 * 1024;
  u32 address;

  cc_inline u32 place(u32 row, u32 byte) const {
    const u32 swizzle = span > 16 ? row * span / 128 % (span / 16) * 16 : 0;
    return address + byte / span * panel + row * span + (byte % span ^ swizzle);
  }
  template <bool flip> cc_inline T& at(u32 row, u32 column) const {
    return cc_at<T>(flip ? place(column, row * sizeof(T)) : place(row, column * sizeof(T)));
  }
};

template <bool flip, class Tile, class Staged> cc_inline void cc_fetch(Tile& tile, Staged from) {
  tile.clear();
  cc_each(i, Tile::rows) if (Tile::has(i)) cc_each(j, Tile::columns)
    tile.set(i, j, from.template at<flip>(Tile::row(i), Tile::column(j)));
}

template <bool flip, class Tile> cc_inline auto cc_stage(const Tile& tile, u32 address) {
  const cc_staged<typename Tile::element, flip ? Tile::width : Tile::height, flip ? Tile::height : Tile::width> to = {address};
  cc_each(i, Tile::rows) if (Tile::has(i) && Tile::is_owner()) cc_each(j, Tile::columns)
    to.template at<flip>(Tile::row(i), Tile::column(j)) = tile.get(i, j);
  return to;
}

template <class Out, class In> cc_inline void cc_transpose(Out& out, const In& in, u32 scratch) {
  const auto staged = cc_stage<false>(in, scratch);
  cc_tile_sync();
  cc_fetch<true>(out, staged);
  cc_tile_sync();
}

// Reductions. As in NumPy, a NaN wins.

struct cc_summing {
  template <class T> static cc_inline T of(T a, T b) { return a + b; }
};
template <bool is_max> struct cc_extreme {
  template <class T> static cc_inline T of(T a, T b) { return a != a || (is_max ? a > b : a < b) ? a : b; }
#ifdef CC_TILES_AMPERE
  static cc_inline f32 of(f32 a, f32 b) {
    f32 c;
    if constexpr (is_max) asm("max.NaN.f32 %0, %1, %2;" : "=f"(c) : "f"(a), "f"(b));
    else asm("min.NaN.f32 %0, %1, %2;" : "=f"(c) : "f"(a), "f"(b));
    return c;
  }
#endif
};

// Four neighbouring lanes hold a whole row, so no other warp takes part.
template <class How, class Out, class In> cc_inline void cc_reduce_rows(Out& out, const In& in) {
  cc_each(i, In::rows) {
    auto total = How::of(in.get(i, 0), in.get(i, 1));
    cc_each(j, In::columns / 2 - 1) total = How::of(total, How::of(in.get(i, 2 * j + 2), in.get(i, 2 * j + 3)));
    cc_each(bit, 2) total = How::of(total, __shfl_xor_sync(~0U, total, 1 << bit));
    out.at[i] = total;
  }
}

template <class How, class Out, class In> cc_inline void cc_reduce_columns(Out& out, const In& in, u32 scratch) {
  typedef typename In::element T;
  constexpr int strips = (In::height + 15) / 16, warps = strips < In::warps ? strips : In::warps;
  const auto partial = [&](int warp, int j) { return scratch + (warp * In::width + In::column(j)) * u32(sizeof(T)); };
  // A warp that has any rows has the first of each lane, since the height is a multiple of 8.
  if (cc_tile_warp < warps) cc_each(j, In::columns) {
    T total = in.get(0, j);
    cc_each(i, In::rows - 1) if (In::has(i + 1)) total = How::of(total, in.get(i + 1, j));
    cc_each(bit, 3) total = How::of(total, __shfl_xor_sync(~0U, total, 4 << bit));
    if (cc_tile_lane < (In::width > 1 ? 4 : 1)) cc_at<T>(partial(cc_tile_warp, j)) = total;
  }
  cc_tile_sync();
  cc_each(j, In::columns) out.at[j] = cc_at<T>(partial(0, j));
  cc_rolled for (int warp = 1; warp < warps; warp++)
    cc_each(j, In::columns) out.at[j] = How::of(out.at[j], cc_at<T>(partial(warp, j)));
  cc_tile_sync();
}

// An operand of a product in shared memory. `outer` is its axis that the result has too, and it is
// K-major if the other one, which is summed over, runs along the stored rows.
template <class Staged, bool k_major> struct cc_operand {
  typedef Staged staged;
  typedef typename Staged::element element;
  static constexpr bool is_k_major = k_major, is_staged = true;
  static constexpr int extent = k_major ? Staged::height : Staged::width;
  Staged tile;
  cc_inline element get(u32 outer, u32 k) const { return tile.template at<!k_major>(outer, k); }
};
template <bool k_major, class Staged> cc_inline cc_operand<Staged, k_major> cc_as_operand(Staged tile) { return {tile}; }

// What the tensor cores read of a float32.
cc_inline f32 cc_tf32(f32 x) { return cc_bitcast<f32>(cc_bitcast<u32>(x) & ~0x1fffU); }

template <int K, class Total, class A, class B, class WidenA, class WidenB>
cc_inline void cc_loop_product(Total& total, A a, B b, WidenA widen_a, WidenB widen_b) {
  cc_rolled for (int k = 0; k < K; k++) {
    typename Total::element left[Total::rows];
    cc_each(i, Total::rows) left[i] = Total::has(i) ? widen_a(a.get(Total::row(i), k)) : 0;
    cc_each(j, Total::columns) {
      const typename Total::element right = widen_b(b.get(Total::column(j), k));
      cc_each(i, Total::rows) total.at[Total::number(i, j)] += left[i] * right;
    }
  }
}
