// ldmatrix, mma.sync and wgmma, and conversions.
namespace ptx {

enum Format { f16, bf16, tf32, e4m3, e5m2, s8, u8 };
inline int size_of(Format format) { return format == tf32 ? 4 : format <= bf16 ? 2 : 1; }
inline float as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned as_bits(float x) { return __builtin_bit_cast(unsigned, x); }

// Of the low bits.
inline double decode(Format format, unsigned bits) {
  switch (format) {
    case f16: return cc_cpu_from_half(bits);
    case bf16: return as_float(bits << 16);
    case tf32: return as_float(bits >> 13 << 13);
    case e5m2: return cc_cpu_from_half(bits << 8);
    case e4m3: return (bits & 127) == 127 ? __builtin_nan("") : 256 * cc_cpu_from_half((bits & 128) << 8 | (bits & 127) << 7);
    case s8: return (signed char)bits;
    default: return bits & 255;
  }
}
inline unsigned added(Format format, unsigned total, double sum) {
  return format >= s8 ? total + (int)sum : as_bits(as_float(total) + sum);
}

inline void narrow_pair(Format format, unsigned& pair, float high, float low) {
  const auto narrow = [&](float x) -> unsigned {
    if (format == f16) return cc_cpu_to_half(x);
    return x != x ? 0x7fff : (as_bits(x) + 0x7fff + (as_bits(x) >> 16 & 1)) >> 16;
  };
  pair = narrow(high) << 16 | narrow(low);
}
inline void extreme(bool is_max, float& result, float a, float b) { result = a != a || b != b ? a + b : is_max ? fmaxf(a, b) : fminf(a, b); }

// Gives each lane the two words of every lane.
inline void share(unsigned (&all)[32][4], int first, unsigned low, unsigned high) {
  const cc_cpu_exchange* found = cc_cpu_warp(~0U, low | (Wide)high << 32);
  require(found->lanes == ~0U, "an instruction needs its whole warp");
  for (int lane = 0; lane < 32; lane++) all[lane][first] = found->values[lane], all[lane][first + 1] = found->values[lane] >> 32;
}

inline void elect(unsigned& result) {
  __syncwarp();
  result = threadIdx.x % 32 == 0;
}

inline void load_matrices(bool is_transposed, const Registers& to, unsigned address) {
  unsigned rows[32][4];
  require(address % 16 == 0, "a row of ldmatrix is misaligned");
  share(rows, 0, address, 0);
  const int lane = threadIdx.x % 32;
  for (int n = 0; n < to.count; n++) {
    const auto at = [&](int row, int column) -> unsigned {
      return *(unsigned short*)shared(rows[8 * n + (is_transposed ? column : row)][0] + 2 * (is_transposed ? row : column), 2);
    };
    to[n] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
  }
  __syncwarp();
}

// Collects the rows of an operand that the lanes hold.
template <class Place> void gather(double (*rows)[32], Format format, const Registers& own, Place place) {
  unsigned all[32][4];
  for (int n = 0; n < own.count; n += 2) share(all, n, own[n], own[n + 1]);
  const int size = size_of(format), each = 4 / size;
  for (int lane = 0; lane < 32; lane++)
    for (int n = 0; n < own.count; n++)
      for (int part = 0; part < each; part++) {
        const Position at = place(lane, n, part, each);
        rows[at.row][at.column] = decode(format, all[lane][n] >> 8 * size * part);
      }
}

inline double dot(const double* a, const double* b, int depth) {
  double sum = 0;
  for (int k = 0; k < depth; k++) sum += a[k] * b[k];
  return sum;
}

inline void warp_product(int depth, Format left, Format right, const Registers& d, const Registers& a, const Registers& b, const Registers& c) {
  require(depth * size_of(left) == 32 && d.count == 4 && a.count == 4 && b.count == 2, "no such mma");
  double rows[16][32], columns[8][32];
  gather(rows, left, a, left_fragment), gather(columns, right, b, right_fragment);
  for (int n = 0; n < 4; n++) {
    const Position at = accumulator(threadIdx.x % 32, n);
    d[n] = added(left, c[n], dot(rows[at.row], columns[at.column], depth));
  }
}

// While a wgmma runs, its accumulators hold tickets, which are NaNs. The statement that pins a
// register after the wait exchanges the ticket for the result.

const unsigned TICKET = 0x7fe5a000, TICKETS = 2048;

struct Operand {
  Wide descriptor;
  bool is_transposed;
  Format format;
  // Reads one row, and mixes its bytes into a digest.
  void read(double* row, int outer, Wide& digest) const {
    const int size = size_of(format);
    for (int k = 0; k < 32 / size; k++) {
      unsigned bits = 0;
      __builtin_memcpy(&bits, shared(described(descriptor, is_transposed, size, outer, k), size), size);
      if (row) row[k] = decode(format, bits);
      digest = digest * 1000003 + bits;
    }
  }
};

struct Product {
  Operand a, b;  // a has no descriptor if it was in registers
  int width;
  Wide digest;
  Wide read(double (*rows)[32], double (*columns)[32]) const {
    Wide found = 0;
    for (int n = 0; n < width / 2; n++) {
      const Position at = accumulator(threadIdx.x % 128, n);
      if (a.descriptor && (n == 0 || n == 2)) a.read(rows ? rows[at.row % 16] : nullptr, at.row, found);
      if (!(n & 2)) b.read(columns ? columns[at.column] : nullptr, at.column, found);
    }
    return found;
  }
};

struct Group {
  Queue<Product> products;
  bool is_fenced;
  unsigned next, ended, results[TICKETS], groups[TICKETS];
};
inline Group groups[1024];

inline void start_product(Product product, int depth, const Registers& d, const Registers* a, bool adds) {
  Group& own = groups[threadIdx.x];
  const Format format = product.a.format;
  require(own.is_fenced, "wgmma needs a fence first");
  require(threadIdx.x / 128 < blockDim.x / 128, "wgmma needs a whole group of four warps");
  require(depth * size_of(format) == 32 && d.count == product.width / 2, "no such wgmma");
  require(product.b.descriptor >> 62 && (a || product.a.descriptor >> 62), "only swizzled operands are modelled");
  double rows[16][32], columns[256][32];
  if (a) gather(rows, format, *a, left_fragment);
  product.digest = product.read(rows, columns);
  own.products.add(product);
  for (int n = 0; n < d.count; n++) {
    const Position at = accumulator(threadIdx.x % 128, n);
    const bool is_chained = adds && d[n] / TICKETS == TICKET / TICKETS;
    const unsigned ticket = is_chained ? d[n] % TICKETS : own.next++ % TICKETS;
    const unsigned total = is_chained ? own.results[ticket] : adds ? d[n] : 0;
    own.results[ticket] = added(format, total, dot(rows[at.row % 16], columns[at.column], depth));
    own.groups[ticket] = own.products.committed, d[n] = TICKET + ticket;
  }
}

// What follows the predicate: for floats two signs, and for those of 16 bits what is transposed.
inline void group_product(int width, int depth, Format left, Format right, const Registers& d, Wide a, Wide b, bool adds,
                          int sign_a = 1, int sign_b = 1, int flip_a = 0, int flip_b = 0) {
  require(sign_a == 1 && sign_b == 1, "signs are not modelled");
  start_product({{a, !!flip_a, left}, {b, !!flip_b, right}, width}, depth, d, nullptr, adds);
}
inline void group_product(int width, int depth, Format left, Format right, const Registers& d, const Registers& a, Wide b, bool adds,
                          int sign_a = 1, int sign_b = 1, int flip_b = 0) {
  require(sign_a == 1 && sign_b == 1, "signs are not modelled");
  start_product({{0, false, left}, {b, !!flip_b, right}, width}, depth, d, &a, adds);
}

inline void group_fence() { groups[threadIdx.x].is_fenced = true; }
inline void group_commit() { groups[threadIdx.x].products.committed++, groups[threadIdx.x].is_fenced = false; }
inline void group_wait(unsigned pending) {
  Group& own = groups[threadIdx.x];
  dawdle();
  own.products.finish(pending, [](const Product& product) {
    require(product.read(nullptr, nullptr) == product.digest, "shared memory changed under a wgmma");
  });
  if (own.products.committed > own.ended + pending) own.ended = own.products.committed - pending;
  __syncwarp();
}
inline void pin(const Registers& some) {
  const Group& own = groups[threadIdx.x];
  for (int n = 0; n < some.count; n++)
    if (some[n] / TICKETS == TICKET / TICKETS && own.groups[some[n] % TICKETS] < own.ended) some[n] = own.results[some[n] % TICKETS];
}

}  // namespace ptx
