// Moving tiles between arrays and the block, from sm_80. Each copy has a quick form for what is
// aligned, and a general one that is chosen at run time.

typedef cc_words<u32, 4> cc_piece;

// Those of `count` rows or columns from `first` that an array has, numbered from `first`.
struct cc_span {
  int start, stop;
  cc_inline bool has(int n) const { return start <= n && n < stop; }
};
cc_inline cc_span cc_overlap(i64 first, int count, i64 extent) {
  if (first <= -count || first >= extent) return {};
  return {first < 0 ? -int(first) : 0, extent - first < count ? int(extent - first) : count};
}

// Where a tile lies in the last two axes of an array. Strides are in bytes. `map` is the address of
// a tensor map of the whole array or 0, and `outer` has its other coordinates, innermost first.
template <class T, int rank> struct cc_window {
  typedef T element;
  T* data;
  i64 height, width, row_stride, column_stride, top, left;
  u64 map;
  i32 outer[3];

  cc_inline T* at(i64 row, i64 column) const { return (T*)((char*)data + row * row_stride + column * column_stride); }
  cc_inline bool has(i64 row, i64 column) const { return (u64)row < (u64)height && (u64)column < (u64)width; }
  cc_inline bool holds(int rows, int columns) const { return top >= 0 && left >= 0 && top <= height - rows && left <= width - columns; }
  cc_inline bool is_aligned(u32 bytes) const {
    return column_stride == sizeof(T) && (u32((u64)data) | u32(row_stride) | u32(left * sizeof(T))) % bytes == 0;
  }
  // The copy engine starts each row at a multiple of 16 bytes, and takes coordinates of 32 bits.
  // One that is too far for that is outside the array, as any other beyond `far` is.
  enum : i64 { far = 1 << 30 };
  cc_inline bool suits_map() const { return map && left * sizeof(T) % 16 == 0 && height <= far && width <= far; }
  static cc_inline i32 coordinate(i64 position) { return u64(position + far) < 2 * far ? i32(position) : i32(far); }
  cc_inline cc_window moved(i64 down, i64 right) const {
    cc_window next = *this;
    next.top += down, next.left += right;
    return next;
  }
#ifdef CC_TILES_HOPPER
  cc_inline void bulk_load(u32 to, i32 down, i32 right, u32 barrier) const {
    const i32 place[] = {coordinate(left) + right, coordinate(top) + down, outer[0], outer[1], outer[2]};
    cc_bulk_load<rank>(to, map, place, barrier);
  }
  cc_inline void bulk_store(i32 down, i32 right, u32 from) const {
    const i32 place[] = {coordinate(left) + right, coordinate(top) + down, outer[0], outer[1], outer[2]};
    cc_bulk_store<rank>(map, place, from);
  }
#endif
};

// Loads two neighbours at once, if the whole tile is in the array. Says whether it did.
template <class Tile, class Window> cc_inline bool cc_load_pairs(Tile& tile, Window from) {
  typedef typename Tile::element T;
  typedef cc_words<T, 2> Pair;
  tile.clear();
  if (!from.is_aligned(sizeof(Pair)) || !from.holds(Tile::height, Tile::width)) return false;
  cc_each(i, Tile::rows) if (Tile::has(i)) {
    const T* row = from.at(from.top + Tile::row(i), from.left + Tile::column(0));
    cc_each(j, Tile::columns / 2) {
      if constexpr (Tile::is_packed) {
        tile.at[Tile::number(i, 2 * j) / 2] = *(const u32*)(row + 8 * j);
      } else {
        const Pair pair = *(const Pair*)(row + 8 * j);
        cc_each(n, 2) tile.set(i, 2 * j + n, pair.at[n]);
      }
    }
  }
  return true;
}

// Returns the 16 bytes that start `shift` bytes into two pieces, with zeros after `length` of them.
cc_inline cc_piece cc_cut(cc_piece low, cc_piece high, u32 shift, int length) {
  u32 words[8];
  cc_each(i, 4) words[i] = low.at[i], words[4 + i] = high.at[i];
  cc_each(i, 6) words[i] = shift & 8 ? words[i + 2] : words[i];
  cc_each(i, 5) words[i] = shift & 4 ? words[i + 1] : words[i];
  cc_piece cut;
  cc_each(i, 4) {
    const int kept = length - 4 * i;
    cut.at[i] = u32((u64(words[i + 1]) << 32 | words[i]) >> shift % 4 * 8) & (kept >= 4 ? ~0U : kept <= 0 ? 0 : (1U << 8 * kept) - 1);
  }
  return cut;
}

// Rows that are contiguous, but start anywhere. Each piece of 16 bytes is cut from the two aligned
// ones around it. A thread keeps to one column of pieces, and has several under way at once.
template <int threads, class Staged, class Window> cc_inline void cc_copy_shifted(Staged to, Window from) {
  typedef typename Staged::element T;
  constexpr u32 across = Staged::row_bytes / 16, each = 16 / sizeof(T), lanes = across < threads ? across : threads;
  constexpr u32 down = threads / lanes, turns = (Staged::height + down - 1) / down, batch = turns < 8 ? turns : 8;
  const u64 last = (u64)from.at(from.row_stride < 0 ? 0 : from.height - 1, from.width) - 32;
  const cc_span rows = cc_overlap(from.top, Staged::height, from.height), columns = cc_overlap(from.left, Staged::width, from.width);
  if (threadIdx.x < down * lanes) cc_rolled for (u32 piece = threadIdx.x % lanes; piece < across; piece += lanes) {
    const int length = (columns.stop - int(piece * each)) * int(sizeof(T));
    cc_rolled for (u32 first = threadIdx.x / lanes; first < Staged::height; first += batch * down) {
      const u64 start = (u64)from.at(from.top + first, from.left + piece * each);
      const auto address = [&](u32 n) { return start + n * down * from.row_stride; };
      const auto is_inside = [&](u32 n) { return length > 0 && rows.has(first + n * down); };
      cc_piece low[batch] = {}, high[batch] = {};
      u32 near_end = 0;
      cc_each(n, batch) if (is_inside(n)) {
        const cc_piece* around = (const cc_piece*)(address(n) & ~15ULL);
        if (address(n) <= last) low[n] = around[0], high[n] = around[1];
        else near_end |= 1 << n;
      }
      cc_each(n, batch) if (Staged::height % (batch * down) == 0 || first + n * down < Staged::height)
        cc_at<cc_piece>(to.place(first + n * down, 16 * piece)) = cc_cut(low[n], high[n], address(n), length);
      // Nothing is read past the array's last byte, so the pieces there go an element at a time.
      cc_rolled for (u32 n = 0; near_end >> n; n++) if (near_end >> n & 1)
        cc_rolled for (int i = 0; i < each && i * int(sizeof(T)) < length; i++)
          to.template at<false>(first + n * down, piece * each + i) = ((const T*)address(n))[i];
    }
  }
}

// The whole block starts a copy into shared memory. What is outside the array becomes zero.
template <int threads, class Staged, class Window> cc_inline void cc_copy_in(Staged to, Window from) {
  typedef typename Staged::element T;
  if constexpr (Staged::span >= 16) if (from.is_aligned(16) && cc_is_global(from.data)) {
    constexpr u32 across = Staged::row_bytes / 16, pieces = Staged::height * across, each = 16 / sizeof(T);
#ifndef CC_TILES_HOPPER  // There this is seldom used, and not worth its time to compile.
    if constexpr (threads % across == 0 && pieces % threads == 0) if (from.holds(Staged::height, Staged::width)) {
      const u32 row = threadIdx.x / across, piece = threadIdx.x % across;
      const char* first = (const char*)from.at(from.top + row, from.left + piece * each);
      cc_each(n, pieces / threads)
        cc_copy_async(to.place(row + n * (threads / across), 16 * piece), first + n * (threads / across) * from.row_stride, 16);
      return;
    }
#endif
    cc_rolled for (u32 n = threadIdx.x; n < pieces; n += threads) {
      const i64 row = from.top + n / across, column = from.left + n % across * each;
      const u32 place = to.place(n / across, n % across * 16);
      if (from.has(row, column)) cc_copy_async(place, from.at(row, column), (from.width - column < each ? from.width - column : each) * sizeof(T));
      else cc_at<cc_piece>(place) = {};
    }
    return;
  }
  if constexpr (Staged::span >= 16) if (from.column_stride == sizeof(T) && from.left >= 0 && cc_is_global(from.data))
    return cc_copy_shifted<threads>(to, from);
  // A warp takes a row, and has several loads under way at once.
  constexpr int warps = threads / 32, batch = 4, height = Staged::height;
  cc_rolled for (u32 column = cc_tile_lane; column < Staged::width; column += 32)
    cc_rolled for (u32 first = cc_tile_warp; first < height; first += batch * warps) {
      T values[batch] = {};
      const char* place = (const char*)from.at(from.top + first, from.left + column);
      const auto is_inside = [&](int n) { return height % (batch * warps) == 0 || first + n * warps < height; };
      cc_each(n, batch) if (is_inside(n) && from.has(from.top + first + n * warps, from.left + column))
        values[n] = *(const T*)(place + n * warps * from.row_stride);
      cc_each(n, batch) if (is_inside(n)) to.template at<false>(first + n * warps, column) = values[n];
    }
}

// One warp copies some rows of a panel to the array. What is rare is kept short, to compile sooner.
template <bool is_rare, class Staged, class Window> cc_inline void cc_copy_out(Window to, Staged from, u32 height) {
  typedef typename Staged::element T;
  constexpr u32 across = Staged::span / 16, each = 16 / sizeof(T), batch = is_rare ? 1 : 8;
  if constexpr (!is_rare) if (to.is_aligned(16) && to.holds(height, Staged::width)) {
    cc_rolled for (u32 n = cc_tile_lane; n < height * across; n += 32)
      *(cc_piece*)to.at(to.top + n / across, to.left + n % across * each) = cc_at<cc_piece>(from.place(n / across, n % across * 16));
    return;
  }
  const cc_span rows = cc_overlap(to.top, height, to.height), columns = cc_overlap(to.left, Staged::width, to.width);
  cc_rolled for (int column = columns.start + cc_tile_lane; column < columns.stop; column += 32)
    cc_rolled for (int first = rows.start / batch * batch; first < rows.stop; first += batch) {
      T values[batch];
      char* const place = (char*)to.at(to.top + first, to.left + column);
      cc_each(n, batch) values[n] = from.template at<false>(first + n, column);
      cc_each(n, batch) if (rows.has(first + n)) *(T*)(place + n * to.row_stride) = values[n];
    }
}

// Each warp passes its own strips through shared memory, a panel at a time, so that whole lines of
// the cache are written. With the copy engine it has two buffers, and does not wait for the last.
//
// The loop stays rolled, since it is much of a product's time to compile. Registers cannot be
// indexed, so each turn takes the first panel, and moves the others down.
template <bool is_bulk, bool has_map, class Tile, class Window>
cc_inline void cc_store_tile(Window to, Tile tile, u32 staging) {
  typedef typename Tile::element T;
  constexpr int span = cc_staged<T, 16, Tile::width>::span, width = span / sizeof(T), buffers = is_bulk ? 2 : 1;
  constexpr u32 panels = Tile::width / width, turns = Tile::rows / 2 * panels, in_panel = Tile::count / turns;
  bool uses_map = false;
#ifdef CC_TILES_HOPPER
  if constexpr (is_bulk) {
    // The engine does not store before an array's start, nor stop inside a piece of 16 bytes.
    uses_map = to.suits_map() && to.top >= 0 && to.left >= 0 && to.width * sizeof(T) % 16 == 0;
    cc_finish_stores();
  }
#endif
  cc_rolled for (u32 turn = 0; turn < turns; turn++) {
    const int top = 16 * (cc_tile_warp + turn / panels * Tile::warps), left = turn % panels * width;
    if (Tile::height % (16 * Tile::warps) && top >= Tile::height) break;
    const cc_staged<T, 16, width> buffer = {staging + (cc_tile_warp * buffers + turn % buffers) * (is_bulk ? 2048 : 16 * span)};
#ifdef CC_TILES_HOPPER
    if constexpr (is_bulk) cc_bulk_wait_read<buffers - 1>();
#endif
    __syncwarp();
    cc_each(i, 2) cc_each(square, width / 8) {
      const u32 place = buffer.place(8 * i + cc_tile_lane / 4, Tile::column(2 * square) * sizeof(T));
      if constexpr (Tile::is_packed) cc_at<u32>(place) = tile.at[Tile::number(i, 2 * square) / 2];
      else cc_at<cc_words<T, 2>>(place) = {{tile.get(i, 2 * square), tile.get(i, 2 * square + 1)}};
    }
    cc_each(n, Tile::count - in_panel) tile.at[n] = tile.at[n + in_panel];
    if (is_bulk) cc_proxy_fence();
    __syncwarp();
    if (!uses_map) cc_copy_out<is_bulk && has_map>(to.moved(top, left), buffer, Tile::height % 16 && top + 16 > Tile::height ? 8 : 16);
#ifdef CC_TILES_HOPPER
    if constexpr (is_bulk) if (uses_map && cc_elect()) {
      to.bulk_store(top, left, buffer.address);
      cc_bulk_commit();
    }
#endif
  }
  if (!is_bulk) cc_tile_sync();
}
