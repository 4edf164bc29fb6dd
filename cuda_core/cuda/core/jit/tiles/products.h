// Products on the tensor cores. Each instruction sums over 32 bytes of K, whatever the type, and
// a fragment of an operand has the same bytes in the same lanes for them all.

template <bool is_half, class Out, class In> cc_inline void cc_narrow(Out& out, const In& in) {
  cc_each(n, Out::count) out.at[n] = cc_narrow_pair<is_half>(in.at[2 * n], in.at[2 * n + 1]);
}

// A tile of 16-bit numbers in registers is already in the order of a left operand.
template <class Tile> struct cc_held {
  static constexpr bool is_staged = false;
  const Tile& tile;
  cc_inline const u32* fragment(int strip, int step) const { return tile.at + strip * Tile::columns + 4 * step; }
};
template <class Tile> cc_inline cc_held<Tile> cc_as_held(const Tile& tile) { return {tile}; }

// Loads 16 of the outer axis by 32 bytes of K, as four squares: for a left operand the outer half
// changes first, and for a right one the half of K. Past the operand's end it starts again.
template <bool is_left, class Operand> cc_inline void cc_load_fragment(u32* to, Operand from, u32 outer, u32 step) {
  constexpr u32 size = sizeof(typename Operand::element);
  const auto outer_of = [&](u32 square) {
    const u32 first = outer + (is_left ? square % 2 : square / 2) * 8;
    return Operand::extent % 16 ? first % Operand::extent : first;
  };
  const auto byte_of = [&](u32 square) { return 32 * step + (is_left ? square / 2 : square % 2) * 16; };
  const u32 square = cc_tile_lane / 8, line = cc_tile_lane % 8;
  if constexpr (Operand::is_k_major) {
    cc_load_matrices<false>(to, from.tile.place(outer_of(square) + line, byte_of(square)));
  } else if constexpr (size == 2) {
    cc_load_matrices<true>(to, from.tile.place(byte_of(square) / 2 + line, outer_of(square) * 2));
  } else cc_each(n, 4) {
    typename Operand::element parts[4 / size];
    cc_each(part, 4 / size) parts[part] = from.get(outer_of(n) + cc_tile_lane / 4, (byte_of(n) + cc_tile_lane % 4 * 4) / size + part);
    if constexpr (size == 4) to[n] = cc_bitcast<u32>(parts[0]);
    else to[n] = cc_bitcast<u8>(parts[0]) | cc_bitcast<u8>(parts[1]) << 8 | cc_bitcast<u8>(parts[2]) << 16 | u32(cc_bitcast<u8>(parts[3])) << 24;
  }
}

template <class Instruction, int steps, class Total, class A, class B> cc_inline void cc_warp_product(Total& total, A a, B b) {
  constexpr int strips = Total::rows / 2, squares = Total::width / 8;
  const auto top = [](int strip) { return 16 * (cc_tile_warp + strip * Total::warps); };
  const auto has = [&](int strip) { return Total::height % (16 * Total::warps) == 0 || top(strip) < Total::height; };
  if (has(0)) cc_each(step, steps) {
    u32 left[strips][4] = {}, right[4];
    cc_each(strip, strips) if (has(strip)) {
      if constexpr (A::is_staged) cc_load_fragment<true>(left[strip], a, top(strip), step);
      else cc_each(n, 4) left[strip][n] = a.fragment(strip, step)[n];
    }
    cc_each(square, squares) {
      if (square % 2 == 0) cc_load_fragment<false>(right, b, 8 * square, step);
      cc_each(strip, strips) Instruction::run(total.at + 4 * (strip * squares + square), left[strip], right + square % 2 * 2);
    }
  }
}

#ifdef CC_TILES_HOPPER
// The descriptor of 32 bytes of K, from `outer` on. A K-major operand has no leading offset.
template <class Operand> cc_inline u64 cc_describe(Operand operand, u32 outer, u32 step) {
  typedef typename Operand::staged Staged;
  constexpr u32 span = Staged::span, leading = Operand::is_k_major ? 16 : Staged::panel;
  constexpr u32 mode = span == 128 ? 1 : span == 64 ? 2 : 3;
  const u32 row = Operand::is_k_major ? outer : 16 * step, byte = Operand::is_k_major ? 32 * step : 2 * outer;
  const u32 start = (operand.tile.address & 0x3ffff) / 16 + (byte / span * Staged::panel + row * span + byte % span) / 16;
  return u64(mode << 30 | 8 * span / 16) << 32 | (start + (leading / 16 << 16));
}

template <class Tile> cc_inline void cc_pin_all(Tile& tile) { cc_each(n, Tile::count) cc_pin(tile.at[n]); }

// Starts the product. The total must not be touched before cc_settle, but by another such product.
template <class Instruction, int steps, bool adds, class Total, class A, class B>
cc_inline void cc_group_product(Total& total, A a, B b) {
  // From a shuffle, the assembler knows that it is the same in all lanes.
  const u32 group = A::is_staged && Total::warps > 4 ? __shfl_sync(~0U, threadIdx.x / 128, 0) : 0;
  if constexpr (adds) cc_pin_all(total);
  if constexpr (!A::is_staged) cc_pin_all(a.tile);
  cc_group_fence();
  cc_each(step, steps) cc_each(strip, Total::rows / 2) {
    auto* part = total.at + strip * Total::width / 2;
    const u64 right = cc_describe(b, 0, step);
    if constexpr (A::is_staged) Instruction::run(part, cc_describe(a, 64 * group + 16 * Total::warps * strip, step), right, adds || step);
    else Instruction::run(part, a.fragment(strip, step), right, adds || step);
  }
  cc_group_commit();
}

template <class Total> cc_inline void cc_settle(Total& total) {
  cc_group_wait<0>();
  cc_pin_all(total);
}
#endif
