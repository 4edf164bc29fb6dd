// Textures and surfaces. Each operation moves 16 bytes, which begin with the element's channels.
// PTX numbers its operands: those 16 bytes are %0 to %3, and then come handle, x, y, z and layer.
struct cc_texel { u32 at[4]; };
template <class T> struct cc_texel_channels { T at[16 / sizeof(T)]; };
#define cc_texel_unpack(T, words, r, g, b, a) \
  cc_texel_channels<T> cc_found = cc_bitcast<cc_texel_channels<T>>(words); \
  r = cc_found.at[0], g = cc_found.at[1], b = cc_found.at[2], a = cc_found.at[3];

#define cc_texture_fetch(PTX, T, r, g, b, a, ...) \
  { cc_texel cc_got; cc_fetch_texel(PTX, cc_got, __VA_ARGS__); \
    cc_texel_unpack(T, cc_got, r, g, b, a) }
#define cc_surface_read(PTX, T, r, g, b, a, is_inside, ...) \
  { cc_texel cc_got = {}; if (is_inside) cc_read_texel(PTX, cc_got, __VA_ARGS__); \
    cc_texel_unpack(T, cc_got, r, g, b, a) }
#define cc_surface_write(PTX, T, memory, r, g, b, a, is_inside, ...) \
  { cc_texel_channels<T> cc_given = {{(T)(r), (T)(g), (T)(b), (T)(a)}}; \
    cc_texel cc_put = cc_bitcast<cc_texel>(cc_given); \
    if (is_inside) cc_write_texel(PTX, cc_put, __VA_ARGS__); }

#ifndef CC_CPU
#define cc_texel_operands(c, w) c(w.at[0]), c(w.at[1]), c(w.at[2]), c(w.at[3])
#define cc_texel_place(c, T, handle, x, y, z, layer) \
  "l"((u64)(handle)), c((T)(x)), c((T)(y)), c((T)(z)), "r"((i32)(layer))
#define cc_fetch_texel(PTX, w, level, ...) \
  asm(PTX : cc_texel_operands("=r", w) : cc_texel_place("f", f32, __VA_ARGS__), "f"((f32)(level)))
#define cc_read_texel(PTX, w, ...) \
  asm volatile(PTX : cc_texel_operands("+r", w) : cc_texel_place("r", i32, __VA_ARGS__) : "memory")
#define cc_write_texel(PTX, w, ...) \
  asm volatile(PTX : : cc_texel_operands("r", w), cc_texel_place("r", i32, __VA_ARGS__) : "memory")
#else
#define cc_fetch_texel(PTX, w, level, handle, ...) \
  w = ((const cc_image*)(handle))->fetch(level, __VA_ARGS__)
#define cc_read_texel(PTX, w, handle, ...) ((const cc_image*)(handle))->copy(&w, false, __VA_ARGS__)
#define cc_write_texel(PTX, w, handle, ...) ((const cc_image*)(handle))->copy(&w, true, __VA_ARGS__)

// The texture unit in software. _targets/cpu/textures.py fills it in.
struct cc_image {
  enum Mode { WRAP, CLAMP, MIRROR, BORDER };
  struct Level { char* data; i64 extents[3]; };
  const Level* levels;
  i64 kind, itemsize, channels, rank;  // The kind is NumPy's letter.
  i64 modes[3], is_filtered, blends_levels, has_normalized_coords, reads_floats, is_srgb;
  f64 bias, first_level, last_level, border[4];

  static f64 limited(f64 x, f64 low, f64 high) { return x < low ? low : x > high ? high : x; }
  static i64 floor(f64 x) { return x == x ? (i64)__builtin_floor(limited(x, -1e15, 1e15)) : 0; }

  char* element(const Level& level, const i64* at, i64 layer) const {
    const i64* extents = level.extents;
    i64 index = ((layer * extents[2] + at[2]) * extents[1] + at[1]) * extents[0] + at[0];
    return level.data + index * channels * itemsize;
  }

  void copy(cc_texel* words, bool inward, i64 x_bytes, i64 y, i64 z, i64 layer) const {
    const i64 at[3] = {0, y, z};
    char *outside = (char*)words, *inside = element(*levels, at, layer) + x_bytes;
    __builtin_memcpy(inward ? inside : outside, inward ? outside : inside, channels * itemsize);
  }

  f64 decoded(const char* element, int channel) const {
    u32 bits = 0;
    __builtin_memcpy(&bits, element + channel * itemsize, itemsize);
    if (kind == 'f') return itemsize == 4 ? cc_bitcast<f32>(bits) : cc_cpu_from_half(bits);
    int unused = 32 - 8 * itemsize;
    f64 value = kind == 'u' ? (f64)bits : (i32)(bits << unused) >> unused;
    if (!reads_floats) return value;
    value /= ~0U >> (unused + (kind == 'i'));
    if (!is_srgb || channel == 3) return value;
    return value <= 0.04045 ? value / 12.92 : __builtin_pow((value + 0.055) / 1.055, 2.4);
  }

  // Moves an index into the array, or returns false if it is on the border.
  bool address(i64& index, i64 extent, int axis) const {
    if (modes[axis] == BORDER) return 0 <= index && index < extent;
    if (modes[axis] == CLAMP || !has_normalized_coords) {
      index = limited(index, 0, extent - 1);
    } else {
      i64 period = modes[axis] == WRAP ? extent : 2 * extent;
      index = (index % period + period) % period;
      index = index < extent ? index : period - 1 - index;
    }
    return true;
  }

  void add_sample(f64* total, f64 share, const Level& level, const f32* point, i64 layer) const {
    i64 steps[3] = {};  // Of 1/256 of an element, from the middle of the first.
    for (int axis = 0; axis < rank; ++axis) {
      f64 x = (f64)point[axis] * (has_normalized_coords ? level.extents[axis] : 1);
      steps[axis] = is_filtered ? floor(x * 256 + 0.5) - 128 : floor(x) * 256;
    }
    for (int corner = 0; corner < 1 << rank; ++corner) {
      i64 at[3] = {};
      f64 weight = share;
      bool is_inside = true;
      for (int axis = 0; axis < rank; ++axis) {
        int is_next = corner >> axis & 1, fraction = steps[axis] & 255;
        at[axis] = (steps[axis] >> 8) + is_next;
        weight *= (is_next ? fraction : 256 - fraction) / 256.0;
        is_inside &= address(at[axis], level.extents[axis], axis);
      }
      for (int c = 0; weight && c < channels; ++c)
        total[c] += weight * (is_inside ? decoded(element(level, at, layer), c) : border[c]);
    }
  }

  cc_texel fetch(f32 level, f32 x, f32 y, f32 z, i64 layer) const {
    const f32 point[3] = {x, y, z};
    f64 total[4] = {-0.0, -0.0, -0.0, -0.0}, chosen = level == level ? level + bias : 0;
    chosen = limited(chosen, first_level, last_level);
    i64 steps = blends_levels ? floor(chosen * 256) : floor(chosen + 0.5) * 256;
    f64 share = (steps & 255) / 256.0;
    add_sample(total, 1 - share, levels[steps >> 8], point, layer);
    if (share) add_sample(total, share, levels[(steps >> 8) + 1], point, layer);
    // The least signed integer is below -1 while it is filtered.
    if (reads_floats && kind == 'i') for (f64& part : total) part = limited(part, -1, 1);
    cc_texel found;
    for (int c = 0; c < 4; ++c)
      found.at[c] = reads_floats ? cc_bitcast<u32>((f32)total[c]) : (u32)(i64)total[c];
    return found;
  }
};
#endif
