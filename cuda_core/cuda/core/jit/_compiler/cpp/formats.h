// Floats of 16 and 8 bits, in paragraphs as in prelude.h, which comes before these.
// Each instruction gives what the portable code beside it does, but for the bits of a NaN.

//: cc_fast_tanh
#ifndef CC_CPU
__device__ inline f32 cc_fast_tanh(f32 x) { asm("tanh.approx.f32 %0, %0;" : "+f"(x)); return x; }
#else
#define cc_fast_tanh tanhf
#endif

//: cc_to_odd
// Of two float32 around x + rest, the one whose last bit is set. Rounding that to a narrower format
// gives what rounding the number itself would.
__device__ inline f32 cc_to_odd(f64 x, f64 rest = 0) {
  f32 near = (f32)x;
  u32 bits = cc_bitcast<u32>(near);
  rest += x - near;
  if (fabs(rest) > 0 && !(bits & 1)) bits += (rest < 0) == (bits >> 31) ? 1 : -1;
  return cc_bitcast<f32>(bits);
}
__device__ inline f32 cc_to_odd(i32 n) { return cc_to_odd((f64)n); }
__device__ inline f32 cc_to_odd(u32 n) { return cc_to_odd((f64)n); }
__device__ inline f32 cc_to_odd(u64 n) { return cc_to_odd((f64)(n >> 53 && n & 2047 ? n >> 11 << 11 | 2048 : n)); }
__device__ inline f32 cc_to_odd(i64 n) { return (n < 0 ? -1 : 1) * cc_to_odd(n < 0 ? 0 - (u64)n : (u64)n); }

//: cc_half_binary
// Defines an operation on two float16, from an instruction and C++'s operator. The assembler may skip
// a rounding that an instruction does not name: before a sum, and on sm_75 before a conversion too.
// Tools look for the plain instructions, so it is named only where that could happen.
#if __CUDA_ARCH__ < 800
#define CC_HALF_ROUNDING ".rn"
#else
#define CC_HALF_ROUNDING
#endif
#ifndef CC_CPU
#define cc_half_binary(name, instruction, sign) \
  __device__ inline f16 name(f16 a, f16 b) { \
    asm(instruction CC_HALF_ROUNDING ".f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); \
    return a; \
  }
#else
#define cc_half_binary(name, instruction, sign) \
  inline f16 name(f16 a, f16 b) { return cc_to_half(cc_from_half(a) sign cc_from_half(b)); }
#endif

//: cc_half_add cc_half_sub
cc_half_binary(cc_half_add, "add", +) cc_half_binary(cc_half_sub, "sub", -)
#undef CC_HALF_ROUNDING
#define CC_HALF_ROUNDING ".rn"

//: cc_half_mul
cc_half_binary(cc_half_mul, "mul", *)

//: cc_half_neg cc_half_fabs
#ifndef CC_CPU
__device__ inline f16 cc_half_neg(f16 a) { asm("neg.f16 %0, %0;" : "+h"(a.bits)); return a; }
__device__ inline f16 cc_half_fabs(f16 a) { asm("abs.f16 %0, %0;" : "+h"(a.bits)); return a; }
#else
inline f16 cc_half_neg(f16 a) { return cc_to_half(-cc_from_half(a)); }
inline f16 cc_half_fabs(f16 a) { return cc_to_half(fabs(cc_from_half(a))); }
#endif

//: cc_half_test
#ifndef CC_CPU
#define cc_half_test(name, relation, sign) \
  __device__ inline bool name(f16 a, f16 b) { \
    u16 holds; \
    asm("{ .reg .pred p; setp." relation ".f16 p, %1, %2; selp.u16 %0, 1, 0, p; }" : "=h"(holds) : "h"(a.bits), "h"(b.bits)); \
    return holds; \
  }
#else
#define cc_half_test(name, relation, sign) inline bool name(f16 a, f16 b) { return cc_from_half(a) sign cc_from_half(b); }
#endif

//: cc_half_lt cc_half_gt
cc_half_test(cc_half_lt, "lt", <) cc_half_test(cc_half_gt, "gt", >)

//: cc_half_le cc_half_ge
cc_half_test(cc_half_le, "le", <=) cc_half_test(cc_half_ge, "ge", >=)

//: cc_half_eq cc_half_ne
cc_half_test(cc_half_eq, "eq", ==) cc_half_test(cc_half_ne, "neu", !=)

//: cc_bf16
struct cc_bf16 { u16 bits; };

//: cc_to_bf16 cc_from_bf16
__device__ inline f32 cc_from_bf16(cc_bf16 x) { return cc_bitcast<f32>((u32)x.bits << 16); }
__device__ inline cc_bf16 cc_to_bf16(f32 x) {
#if __CUDA_ARCH__ >= 800
  cc_bf16 y;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y.bits) : "f"(x));
  return y;
#else
  u32 bits = cc_bitcast<u32>(x);
  return {u16(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

//: cc_bf16_fma
__device__ inline cc_bf16 cc_bf16_fma(cc_bf16 a, cc_bf16 b, cc_bf16 c) {
#if __CUDA_ARCH__ >= 800
  asm("fma.rn.bf16 %0, %1, %2, %0;" : "+h"(c.bits) : "h"(a.bits), "h"(b.bits));
  return c;
#else
  // The product is exact. What the sum loses can still decide a tie.
  f64 x = (f64)cc_from_bf16(a) * cc_from_bf16(b), y = cc_from_bf16(c), sum = x + y, taken = sum - x;
  return cc_to_bf16(cc_to_odd(sum, (x - (sum - taken)) + (y - taken)));
#endif
}

//: cc_bf16_binary
// Before sm_90 the one instruction is the fused one, and before sm_80 there is none.
#if __CUDA_ARCH__ >= 900
#define cc_bf16_binary(name, instruction, sign, ...) \
  __device__ inline cc_bf16 name(cc_bf16 a, cc_bf16 b) { cc_bf16 c; asm(instruction " %0, %1, %2;" : "=h"(c.bits) : "h"(a.bits), "h"(b.bits)); return c; }
#elif __CUDA_ARCH__ >= 800
#define cc_bf16_binary(name, instruction, sign, ...) \
  __device__ inline cc_bf16 name(cc_bf16 a, cc_bf16 b) { return cc_bf16_fma(__VA_ARGS__); }
#else
#define cc_bf16_binary(name, instruction, sign, ...) \
  __device__ inline cc_bf16 name(cc_bf16 a, cc_bf16 b) { return cc_to_bf16(cc_from_bf16(a) sign cc_from_bf16(b)); }
#endif

//: cc_bf16_add cc_bf16_sub
// As for float16, a product names its rounding if there is a sum. The constants are 1 and -1.
#define CC_BF16_ROUNDING ".rn"
cc_bf16_binary(cc_bf16_add, "add.bf16", +, b, {0x3f80}, a)
cc_bf16_binary(cc_bf16_sub, "sub.bf16", -, b, {0xbf80}, a)

//: cc_bf16_mul
// Adding minus zero changes nothing.
#ifndef CC_BF16_ROUNDING
#define CC_BF16_ROUNDING
#endif
cc_bf16_binary(cc_bf16_mul, "mul" CC_BF16_ROUNDING ".bf16", *, a, b, {0x8000})

//: cc_bf16_neg cc_bf16_fabs
__device__ inline cc_bf16 cc_bf16_neg(cc_bf16 a) { return {u16(a.bits ^ 0x8000)}; }
__device__ inline cc_bf16 cc_bf16_fabs(cc_bf16 a) { return {u16(a.bits & 0x7fff)}; }

//: cc_atomic_add_bf16
__device__ inline cc_bf16 cc_atomic_add_bf16(cc_bf16* place, cc_bf16 x) {
#if __CUDA_ARCH__ >= 900
  cc_bf16 old;
  asm volatile("atom.add.noftz.bf16 %0, [%1], %2;" : "=h"(old.bits) : "l"(place), "h"(x.bits) : "memory");
  return old;
#else
  return cc_atomic_update(place, [x](cc_bf16 old) { return cc_to_bf16(cc_from_bf16(old) + cc_from_bf16(x)); });
#endif
}

//: cc_float8
// A sign, E bits of exponent and the fraction. The code after the largest number is infinity, or NaN
// in a format that is finite, and whatever is too large becomes that.
template <int E, bool finite> struct cc_float8 {
  u8 bits;
  static constexpr u32 fraction = 7 - E, bias = (1 << (E - 1)) - 1, spare = 23 - fraction;
  static constexpr u32 beyond = finite ? 127 : 128 - (1 << fraction), not_a_number = beyond | 1 << (fraction - 1);
  // Moved to the place of a float16's, the bits are short only of a power of two.
  __device__ f32 widened() const {
    u16 code = bits & 127, sign = (bits & 128) << 8;
    if (E == 5) return cc_from_half({u16(bits << 8)});
    u16 special = finite || code > beyond ? 0x7e00 : 0x7c00;
    return cc_from_half({u16(sign | (code < beyond ? code << (10 - fraction) : special))}) * (1 << (15 - bias));
  }
  __device__ static cc_float8 nearest(f32 x) {
    u32 all = cc_bitcast<u32>(x), size = all & 0x7fffffff, code;
#if __CUDA_ARCH__ >= 890
    if constexpr (E == 5 || finite) {
      // The instruction stops at the largest number, so what lies past the last tie is found here.
      u16 pair;
      if constexpr (E == 5) asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
      else asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
      code = (E == 5 ? fabs(x) < 61440 : fabs(x) <= 464) ? pair & 127 : beyond;
    } else
#endif
    if (size < (128 - bias) << 23) code = (u32)rint(fabs(x) * (1 << (bias - 1 + fraction)));
    else code = ((size + (1 << (spare - 1)) - 1 + (size >> spare & 1)) >> spare) - ((127 - bias) << fraction);
    return {u8((all >> 24 & 128) | (x != x ? not_a_number : code < beyond ? code : beyond))};
  }
};

//: cc_e4m3fn cc_to_e4m3fn cc_from_e4m3fn
typedef cc_float8<4, true> cc_e4m3fn;
#define cc_to_e4m3fn(...) cc_e4m3fn::nearest(__VA_ARGS__)
#define cc_from_e4m3fn(...) (__VA_ARGS__).widened()

//: cc_e5m2 cc_to_e5m2 cc_from_e5m2
typedef cc_float8<5, false> cc_e5m2;
#define cc_to_e5m2(...) cc_e5m2::nearest(__VA_ARGS__)
#define cc_from_e5m2(...) (__VA_ARGS__).widened()

//: cc_e4m3 cc_to_e4m3 cc_from_e4m3
typedef cc_float8<4, false> cc_e4m3;
#define cc_to_e4m3(...) cc_e4m3::nearest(__VA_ARGS__)
#define cc_from_e4m3(...) (__VA_ARGS__).widened()

//: cc_e3m4 cc_to_e3m4 cc_from_e3m4
typedef cc_float8<3, false> cc_e3m4;
#define cc_to_e3m4(...) cc_e3m4::nearest(__VA_ARGS__)
#define cc_from_e3m4(...) (__VA_ARGS__).widened()

//: cc_e8m0 cc_to_e8m0 cc_from_e8m0
// A float32's exponent alone. Its least value is one of that format's subnormals, and a tie goes up.
struct cc_e8m0 { u8 bits; };
__device__ inline f32 cc_from_e8m0(cc_e8m0 x) { return cc_bitcast<f32>((u32)x.bits << 23 | (x.bits % 255 ? 0 : 0x400000)); }
__device__ inline cc_e8m0 cc_to_e8m0(f32 x) {
  u32 bits = cc_bitcast<u32>(x);
  return {u8(bits == 0 || bits >= 0x7f800000 ? 255 : bits < 0x600000 ? 0 : (bits + 0x400000) >> 23)};
}
