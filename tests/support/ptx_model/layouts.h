// Where the tensor cores and the copy engine expect each number, after the PTX manual.
namespace ptx {

typedef unsigned long long Wide;
struct Position { int row, column; };

// Accumulator `n` of a thread, in 16 rows for a warp or 64 for a group of four.
inline Position accumulator(int thread, int n) {
  return {thread / 32 * 16 + thread % 32 / 4 + (n & 2 ? 8 : 0), n / 4 * 8 + thread % 4 * 2 + (n & 1)};
}

// Number `part` of register `n`, in operands whose registers hold `each` numbers. Columns are K.
inline Position left_fragment(int lane, int n, int part, int each) {
  return {lane / 4 + (n & 1 ? 8 : 0), (n & 2 ? 4 * each : 0) + lane % 4 * each + part};
}
inline Position right_fragment(int lane, int n, int part, int each) {
  return {lane / 4, n * 4 * each + lane % 4 * each + part};
}

// A swizzle works on the address itself: bits 7 and up change bits 4 and up.
inline unsigned swizzled(unsigned address, unsigned span) {
  return address ^ (address >> 3 & (span == 128 ? 0x70 : span == 64 ? 0x30 : span == 32 ? 0x10 : 0));
}

// The address of an element of a wgmma's operand. `outer` is along M or N.
inline unsigned described(Wide descriptor, bool is_transposed, int size, int outer, int k) {
  const unsigned start = (descriptor & 0x3fff) << 4, leading = (descriptor >> 16 & 0x3fff) << 4;
  const unsigned stride = (descriptor >> 32 & 0x3fff) << 4, span = 256 >> (descriptor >> 62);
  const unsigned offset = is_transposed ? outer * size % span + outer * size / span * leading + k % 8 * span + k / 8 * stride
                                        : outer % 8 * span + outer / 8 * stride + k * size;
  return swizzled(start + offset, span);
}

}  // namespace ptx
