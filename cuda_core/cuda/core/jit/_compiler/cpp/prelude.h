// Helpers for generated code. A paragraph is emitted only if the code uses a name from its "//:"
// line, since NVRTC's time grows with all that it reads. A paragraph may use those above it.
// What needs PTX is under "#ifndef CC_CPU", and _targets/cpu/target.h has the host's version.

//: always
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;

//: cc_add cc_sub cc_mul cc_neg
#define cc_add(a, b) ((i64)((u64)(a) + (u64)(b)))
#define cc_sub(a, b) ((i64)((u64)(a) - (u64)(b)))
#define cc_mul(a, b) ((i64)((u64)(a) * (u64)(b)))
#define cc_neg(a) ((i64)(0 - (u64)(a)))

//: cc_escape
// Up to CUDA 13.0, NVVM drops a store through a pointer that may be into a local array that nothing
// reads, although it may be into other memory too. It cannot tell that of an array that escapes.
#if !defined(CC_CPU) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ <= 1300
#define cc_escape(array) asm volatile("" : : "l"(array))
#else
#define cc_escape(array)
#endif

//: cc_bitcast
template <class To, class From> __device__ inline To cc_bitcast(From value) {
  union { From from; To to; } both = {value};
  return both.to;
}

//: cc_words
template <class W, int N> struct alignas(sizeof(W) * N) cc_words { W at[N]; };

//: cc_to_integer
// A GPU's conversion from a float stops at the integer's limits.
#ifndef CC_CPU
#define cc_to_integer(T, x) ((T)(x))
#endif

//: cc_max32
// Up to CUDA 13.3, the assembler fuses "max(min(x, c), 0) == c" into one instruction that gets the
// comparison wrong, so there it is shown no maximum. _targets/cuda/clamps.py mends cubins; this
// also covers PTX and LTO-IR that others assemble, which takes a release no older than NVRTC's.
__device__ inline i32 cc_max32(i32 a, i32 b) {
#if !defined(CC_CPU) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ <= 1303
  i32 less;
  asm("set.lt.s32.s32 %0, %1, %2;" : "=r"(less) : "r"(a), "r"(b));
  return a ^ ((a ^ b) & less);
#else
  return b > a ? b : a;
#endif
}

//: cc_abs
template <class T> __device__ inline T cc_abs(T a) { return a < 0 ? (T)(0 - (u64)a) : a; }

//: cc_floordiv cc_mod
__device__ inline u64 cc_floordiv(u64 a, u64 b) { return b ? a / b : 0; }
__device__ inline u64 cc_mod(u64 a, u64 b) { return b ? a % b : 0; }
__device__ inline i64 cc_floordiv(i64 a, i64 b) {
  if (b == 0 || b == -1) return cc_mul(a, b);
  i64 quotient = a / b;
  return quotient - (quotient * b != a && (a ^ b) < 0);
}
__device__ inline i64 cc_mod(i64 a, i64 b) {
  if (b == 0 || b == -1) return 0;
  i64 rest = a % b;
  return rest && (rest ^ b) < 0 ? rest + b : rest;
}

//: cc_shl cc_shr
template <class T> __device__ inline T cc_shl(T a, T n) { return (u64)n < 64 ? (u64)a << n : 0; }
template <class T> __device__ inline T cc_shr(T a, T n) { return (u64)n < 64 ? a >> n : a >> 63 >> 1; }

//: cc_advance
// The next value of a range, or its stop if there is none. It never overflows.
__device__ inline i64 cc_advance(i64 i, i64 stop, i64 step) {
  bool more = step > 0 ? (u64)stop - i > (u64)step : (u64)i - stop > 0 - (u64)step;
  return more ? i + step : stop;
}

//: cc_rounds
// The length of a range with a positive step.
template <class U, class T> __device__ inline U cc_rounds(T start, T stop, T step) {
  return start < stop ? ((U)stop - (U)start - 1) / (U)step + 1 : 0;
}

//: cc_powi cc_products
template <class T> __device__ inline T cc_products(T x, u64 bits) {
  T result = T{1};
  for (; bits; x = x * x, bits >>= 1)
    if (bits & 1) result = result * x;
  return result;
}
template <class T, class N> __device__ inline T cc_powi(T x, N n) {
  u64 count = n < 0 ? 0 - (u64)n : n;
  T result = cc_products(x, count);
  if (n >= 0) return result;
  // A subnormal's reciprocal overflows.
  return result == 2 * result && result != 0 ? cc_products(1 / x, count) : 1 / result;
}
// For complex numbers. Near the limits it starts again, with the float64 products of Python.
template <template <class> class Z, class T, class N> __device__ inline Z<T> cc_powi(Z<T> z, N n) {
  u64 count = n < 0 ? 0 - (u64)n : n;
  Z<T> result = cc_products(z, count);
  T size = fabs(result.re) + fabs(result.im);
  bool is_safe = sizeof(T) == 4 ? size > 1e-18f && size < 1e18f && count <= 64 : size < T(1e300);
  if (is_safe && n >= 0) return result;
  if (is_safe && sizeof(T) == 4) {
    T scale = 1 / (result.re * result.re + result.im * result.im);
    if (result.re != 0 && result.im != 0) return {result.re * scale, -result.im * scale};
  }
  Z<f64> exact = {result.re, result.im}, x = {z.re, z.im};
  if (!is_safe) {
    for (exact = {1}; count; x = x.unfused_times(x), count >>= 1)
      if (count & 1) exact = exact.unfused_times(x);
  }
  if (n < 0) exact = Z<f64>{1} / exact;
  return {(T)exact.re, (T)exact.im};
}

//: cc_root
// x ** 0.5, which differs from sqrt at minus zero and at minus infinity.
template <class T> __device__ inline T cc_root(T x) { return sqrt(x == x + x ? fabs(x) : x); }

//: cc_ipow
template <class T, class N> __device__ inline T cc_ipow(T base, N n) {
  if (n < 0 && base != 1 && (i64)base != -1) return 0;
  u64 result = 1, x = base;
  for (u64 bits = n < 0 ? n & 1 : n; bits; x *= x, bits >>= 1)
    if (bits & 1) result *= x;
  return result;
}

//: cc_gcd
template <class T> __device__ inline T cc_gcd(T x, T y) {
  u64 a = cc_abs(x), b = cc_abs(y);
  while (b) { u64 rest = a % b; a = b; b = rest; }
  return a;
}

//: cc_fmod
template <class T> __device__ inline T cc_fmod(T a, T b) {
  T rest = fmod(a, b);
  return rest == 0 ? copysign(T(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

//: cc_ffloordiv
template <class T> __device__ inline T cc_ffloordiv(T a, T b) {
  if (b == 0) return a / b;
  T rest = fmod(a, b), quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return copysign(T(0), a / b);
  T whole = floor(quotient);
  return quotient - whole > T(0.5) ? whole + 1 : whole;
}

//: cc_round
// The scaled value is rounded before rint sees it. On a tie, that rounding's error decides.
__device__ inline f64 cc_round(f64 x, i64 digits) {
  if (digits > 308 || x - x != 0) return x;
  if (digits < -308) return 0 * x;
  f64 scale = cc_products(10.0, cc_abs(digits)), y = digits < 0 ? x / scale : x * scale;
  if (fabs(y) >= 9007199254740992.0) return x;
  f64 error = digits < 0 ? fma(-y, scale, x) : fma(x, scale, -y), whole = rint(y);
  if (fabs(y - whole) == 0.5 && error != 0) whole = copysign(y + copysign(0.5, error), x);
  return digits < 0 ? whole * scale : whole / scale;
}

//: cc_round_integer
template <class T> __device__ inline T cc_round_integer(T x, i64 digits) {
  if (digits >= 0 || digits < -18) return digits >= 0 ? x : 0;
  T scale = cc_ipow((T)10, -digits), steps = cc_floordiv(x, scale), rest = cc_mod(x, scale);
  return cc_mul(steps + (2 * rest > scale || (2 * rest == scale && steps & 1)), scale);
}

//: f16
struct f16 { u16 bits; };

//: cc_to_half cc_from_half
#ifndef CC_CPU
__device__ inline f32 cc_from_half(f16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h.bits)); return x; }
__device__ inline f16 cc_to_half(f32 x) { f16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h.bits) : "f"(x)); return h; }
__device__ inline f16 cc_to_half(f64 x) { f16 h; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h.bits) : "d"(x)); return h; }
#else
inline f32 cc_from_half(f16 h) { return cc_cpu_from_half(h.bits); }
inline f16 cc_to_half(f64 x) { return {cc_cpu_to_half(x)}; }
#endif

//: cc_half_fma
// Through float32 it would round twice. In float64 the sum is exact wherever that matters.
__device__ inline f16 cc_half_fma(f16 a, f16 b, f16 c) {
#ifndef CC_CPU
  asm("fma.rn.f16 %0, %1, %2, %0;" : "+h"(c.bits) : "h"(a.bits), "h"(b.bits));
  return c;
#else
  return cc_to_half((f64)cc_from_half(a) * cc_from_half(b) + cc_from_half(c));
#endif
}

//: cc_half_nextafter
__device__ inline f16 cc_half_nextafter(f16 from, f16 to) {
  f32 x = cc_from_half(from), y = cc_from_half(to);
  if (x != x || y != y || x == y) return x != x ? from : to;
  return {u16(x == 0 ? (to.bits & 0x8000) | 1 : (x < y) == (x > 0) ? from.bits + 1 : from.bits - 1)};
}

//: cc_unfused
// A product that is rounded before it is added to, as Python's are.
#ifndef CC_CPU
__device__ inline f32 cc_unfused(f32 a, f32 b) { return __fmul_rn(a, b); }
__device__ inline f64 cc_unfused(f64 a, f64 b) { return __dmul_rn(a, b); }
#else
#define cc_unfused(a, b) ((a) * (b))
#endif

//: c64 c128 cc_complex
template <class T> struct cc_complex {
  T re, im;
  using Z = cc_complex;
  __device__ Z operator-() const { return {-re, -im}; }
  __device__ Z operator+(Z b) const { return {re + b.re, im + b.im}; }
  __device__ Z operator-(Z b) const { return {re - b.re, im - b.im}; }
  __device__ Z operator*(Z b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
  __device__ Z unfused_times(Z b) const {
    return {cc_unfused(re, b.re) - cc_unfused(im, b.im), cc_unfused(re, b.im) + cc_unfused(im, b.re)};
  }
  __device__ bool operator==(Z b) const { return re == b.re && im == b.im; }
  __device__ bool operator!=(Z b) const { return !(*this == b); }
  // As Python does, divide through by the larger part. Python works in float64, so where float32
  // would leave its range on the way, use that too.
  __device__ Z operator/(Z b) const {
    bool wide = fabs(b.re) >= fabs(b.im);
    T larger = wide ? b.re : b.im, lesser = wide ? b.im : b.re;
    T ratio = lesser / larger, size = larger + cc_unfused(lesser, ratio);
    T p = cc_unfused(re, ratio), q = cc_unfused(im, ratio), x = wide ? re + q : p + im, y = wide ? im - p : q - re;
    if constexpr (sizeof(T) == 4) {
      T top = fabs(x) + fabs(y), least = fmin(fabs(size), fmin(top ? top : 1, lesser ? fabs(ratio) : 1));
      if (!(least > 1e-30f && top + fabs(size) < 1e38f)) {
        cc_complex<f64> exact = cc_complex<f64>{re, im} / cc_complex<f64>{b.re, b.im};
        return {(T)exact.re, (T)exact.im};
      }
    } else if (larger == 0 && lesser == 0) {
      x = re, y = im, size = 0;
    }
    return {x / size, y / size};
  }
};
typedef cc_complex<f32> c64; typedef cc_complex<f64> c128;

//: cc_finite cc_infinite cc_by_width cc_times_i cc_over_i
// The complex functions give what Python's cmath gives, and where that raises, what C99 does.
template <class T> __device__ bool cc_finite(T x) { return fabs(x) <= T(sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023); }
template <class T> __device__ bool cc_infinite(T x) { return x == x && !cc_finite(x); }
#define cc_by_width(narrow, wide) T(sizeof(T) == 4 ? narrow : wide)
template <class Z> __device__ Z cc_times_i(Z z) { return {-z.im, z.re}; }
template <class Z> __device__ Z cc_over_i(Z z) { return {z.im, -z.re}; }

//: cc_crect
// The argument holds the length and the angle.
template <class T> __device__ cc_complex<T> cc_crect(cc_complex<T> z) {
  T size = z.re, angle = z.im;
  if (!cc_finite(angle)) return size == 0 ? cc_complex<T>{} : cc_complex<T>{cc_finite(size) ? angle - angle : fabs(size), angle - angle};
  return {size * cos(angle), angle != 0 ? size * sin(angle) : size == size ? copysign(T(1), size) * angle : 0};
}

//: cc_cexp
// A small sine or cosine can bring back into range an exponential that is beyond it. So a large
// exponent is divided by four, and its factors are applied in turn.
template <class T> __device__ cc_complex<T> cc_cexp(cc_complex<T> z) {
  bool large = z.re > cc_by_width(88, 709);
  T size = exp(large ? z.re / 4 : z.re), x = size * cos(z.im), y = size * sin(z.im);
  if (large) x = x * size * size * size, y = y * size * size * size;
  if (cc_infinite(z.re) && !cc_finite(z.im)) return {size, z.re < 0 ? 0 : y};
  return {x, z.im == 0 ? z.im : y};
}

//: cc_clog cc_clog2 cc_clog10
template <class T> __device__ cc_complex<T> cc_clog(cc_complex<T> z, T unit = 1) {
  T most = fmax(fabs(z.re), fabs(z.im)), least = fmin(fabs(z.re), fabs(z.im));
  // The modulus could overflow, or be a subnormal with few digits.
  bool large = most > cc_by_width(1e38, 1e307), small = most < cc_by_width(1e-37, 1e-307);
  T scale = large ? T(0x1p-60) : small ? T(0x1p60) : 1, size = hypot(z.re * scale, z.im * scale);
  T shift = T(60 * 0.6931471805599453) * (large - small);
  T real = size > T(0.7) && size < T(1.7) ? log1p((most - 1) * (most + 1) + least * least) / 2 : log(size) + shift;
  return {real / unit, atan2(z.im, z.re) / unit};
}
template <class Z> __device__ Z cc_clog2(Z z) { return cc_clog(z, decltype(z.re)(0.6931471805599453)); }
template <class Z> __device__ Z cc_clog10(Z z) { return cc_clog(z, decltype(z.re)(2.302585092994046)); }

//: cc_csqrt
template <class T> __device__ cc_complex<T> cc_csqrt(cc_complex<T> z) {
  T x = fabs(z.re), y = fabs(z.im);
  if (x + y == 0 || cc_infinite(y)) return {y, z.im};
  bool small = x + y < cc_by_width(1e-30, 1e-300);
  T scale = small ? T(0x1p61) : T(0.125), back = small ? T(0x1p-31) : 2;
  T larger = sqrt(x * scale + hypot(x * scale, y * scale)) * back, lesser = y / (2 * larger);
  return {z.re >= 0 ? larger : lesser, copysign(z.re >= 0 ? lesser : larger, y == y ? z.im : 1)};
}

//: cc_cpow
// Python's own steps, on which its results at zeros and infinities depend. A result that will be
// rounded to float32 can do without pow, which takes long to compile.
template <bool narrow> __device__ c128 cc_cpow_steps(c128 z, c128 w) {
  if (w.im == 0 && w.re == rint(w.re) && fabs(w.re) <= 100) return cc_powi(z, (i32)w.re);
  if (z.re == 0 && z.im == 0) {
    f64 part = w.re > 0 || (w.re != w.re && w.im == 0) ? 0 : cc_bitcast<f64>(0x7ff8ULL << 48);
    return {part, part};
  }
  bool overflows = !narrow && fabs(z.re) + fabs(z.im) > 1e308;
  f64 scale = overflows ? 0.5 : 1, size = hypot(z.re * scale, z.im * scale), angle = atan2(z.im, z.re);
  f64 length = narrow ? 0 : pow(size / scale, w.re), phase = angle * w.re;
  overflows = overflows && cc_infinite(size / scale) && cc_finite(size) && (w.re > 0 || w.im != 0);
  if (narrow || overflows || w.im != 0) {
    f64 logarithm = log(size) + (scale < 1) * 0.6931471805599453, turn = w.im != 0 ? angle * w.im : 0;
    // Where the length overflows Python raises, though the result may be in range.
    bool at_once = narrow || overflows || cc_infinite(length);
    f64 factor = exp(at_once ? (w.re == 0 || logarithm == 0 ? 0 : w.re * logarithm) - turn : turn);
    length = at_once ? factor : length / factor;
    if (w.im != 0) phase += w.im * logarithm;
  }
  f64 s, c;
  sincos(phase, &s, &c);
  return {length * c, phase == 0 && cc_infinite(length) ? phase : length * s};
}
template <class T> __device__ cc_complex<T> cc_cpow(cc_complex<T> z, cc_complex<T> w) {
  if constexpr (sizeof(T) == 4) {
    T size = fabs(z.re) + fabs(z.im);
    if (size > 1e-4f && size < 1e4f && fabs(w.re) + fabs(w.im) <= 8 && (w.im != 0 || w.re != rint(w.re))) {
      T logarithm = log(z.re * z.re + z.im * z.im) / 2, angle = atan2(z.im, z.re), s, c;
      T length = exp(w.re * logarithm - w.im * angle);
      sincosf(w.im != 0 ? w.re * angle + w.im * logarithm : w.re * angle, &s, &c);
      return {length * c, length * s};
    }
  }
  c128 result = cc_cpow_steps<sizeof(T) == 4>({z.re, z.im}, {w.re, w.im});
  return {(T)result.re, (T)result.im};
}

//: cc_csinh cc_ccosh cc_csin cc_ccos
// Gives sinh if odd, and otherwise cosh. A large real part is treated as in cc_cexp.
template <bool odd, class T> __device__ cc_complex<T> cc_hyperbolic(cc_complex<T> z) {
  bool large = fabs(z.re) > cc_by_width(88, 709);
  T part = large ? z.re / 4 : z.re, s = sinh(part), c = cosh(part), grow = 2 * c;
  T x = (odd ? s : c) * cos(z.im), y = (odd ? c : s) * sin(z.im);
  if (large) x = x * grow * grow * grow, y = y * grow * grow * grow;
  if (z.im == 0) return {x, z.re != z.re ? 0 : odd ? z.im : copysign(T(1), z.re) * z.im};
  if (cc_finite(z.im)) return {x, y};
  if (z.re == 0) return {odd ? 0 : x, odd ? y : 0};
  return {cc_infinite(z.re) ? c : x, y};
}
template <class Z> __device__ Z cc_csinh(Z z) {
  Z w = cc_hyperbolic<true>(z);
  return {w.re, z.im == 0 ? z.im : w.im};
}
template <class Z> __device__ Z cc_ccosh(Z z) { return cc_hyperbolic<false>(z); }
template <class Z> __device__ Z cc_csin(Z z) { return cc_over_i(cc_csinh(cc_times_i(z))); }
template <class Z> __device__ Z cc_ccos(Z z) { return cc_ccosh(cc_times_i(z)); }

//: cc_ctanh cc_ctan
template <class T> __device__ cc_complex<T> cc_ctanh(cc_complex<T> z) {
  T x = tanh(z.re), y = tan(z.im), shrink = 1 / cosh(z.re), size = 1 + x * y * x * y;
  if (z.im == 0) return {x, z.im};
  if (cc_infinite(z.re) && !cc_finite(z.im)) return {x, 0};
  return {x * (1 + y * y) / size, y / size * shrink * shrink};
}
template <class Z> __device__ Z cc_ctan(Z z) { return cc_over_i(cc_ctanh(cc_times_i(z))); }

//: cc_casinh cc_casin cc_cacos cc_cacosh
// Kahan's formulas, which keep the branch cuts and lose no digits near them. Far from the origin
// they overflow, and there each function is a logarithm: asinh(|z| / 2) + log 2 is log 2|z|.
template <class T> __device__ bool cc_is_far(cc_complex<T> z) { return fmax(fabs(z.re), fabs(z.im)) > T(1e30); }
template <class T> __device__ T cc_asinh_or_log(cc_complex<T> z, T near) {
  T size = asinh(cc_is_far(z) ? hypot(z.re / 2, z.im / 2) : near);
  return cc_is_far(z) ? size + T(0.6931471805599453) : size;
}
template <class T> __device__ cc_complex<T> cc_casinh(cc_complex<T> z) {
  cc_complex<T> a = cc_csqrt<T>({1 + z.im, -z.re}), b = cc_csqrt<T>({1 - z.im, z.re});
  T size = cc_asinh_or_log(z, a.re * b.im - b.re * a.im);
  T angle = atan2(z.im, cc_is_far(z) ? fabs(z.re) : a.re * b.re - a.im * b.im);
  return {z.re == z.re ? copysign(size, z.re) : size, z.im == 0 ? z.im : angle};
}
template <class Z> __device__ Z cc_casin(Z z) { return cc_over_i(cc_casinh(cc_times_i(z))); }
template <class T> __device__ cc_complex<T> cc_cacosh(cc_complex<T> z) {
  cc_complex<T> a = cc_csqrt<T>({z.re - 1, z.im}), b = cc_csqrt<T>({z.re + 1, z.im});
  bool far = cc_is_far(z);
  return {cc_asinh_or_log(z, a.re * b.re + a.im * b.im), (far ? 1 : 2) * atan2(far ? z.im : a.im, far ? z.re : b.re)};
}
template <class T> __device__ cc_complex<T> cc_cacos(cc_complex<T> z) {
  cc_complex<T> w = cc_cacosh(z);
  if (z.im != z.im) return {z.re == 0 ? T(1.5707963267948966) : w.im, w.re};
  return {fabs(w.im), copysign(w.re, -z.im)};
}

//: cc_catanh cc_catan
template <class T> __device__ cc_complex<T> cc_catanh(cc_complex<T> z) {
  T x = fabs(z.re), y = fabs(z.im), real, angle;
  if (fmax(x, y) > T(1e18)) {  // The squares below could overflow, and the real part is that of 1 / z.
    T half = hypot(x / 2, y / 2);
    real = cc_finite(half) ? x / 4 / half / half : half == half ? 0 : half;
    angle = y == y && (half == half) ? T(1.5707963267948966) : half - half;
  } else {
    bool pole = x == 1 && y < T(1e-18);  // Here y * y could underflow.
    real = log1p(pole ? T(1.4142135623730951) / sqrt(y) - 1 : 4 * x / ((1 - x) * (1 - x) + y * y)) / (pole ? 1 : 4);
    angle = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
  }
  return {x == 0 ? z.re : x == x ? copysign(real, z.re) : real, copysign(angle, z.im)};
}
template <class Z> __device__ Z cc_catan(Z z) { return cc_over_i(cc_catanh(cc_times_i(z))); }

//: cc_record
template <int N> struct cc_record { char bytes[N]; };

//: cc_load_bytes cc_store_bytes
template <class T> __device__ inline T cc_load_bytes(T* from) {
  T value;
  for (unsigned i = 0; i < sizeof(T); i++) ((char*)&value)[i] = ((volatile char*)from)[i];
  return value;
}
template <class T> __device__ inline void cc_store_bytes(T* to, T value) {
  for (unsigned i = 0; i < sizeof(T); i++) ((volatile char*)to)[i] = ((char*)&value)[i];
}

//: cc_array
template <class T, int N> struct cc_array { T* data; void* owner; i64 shape[N ? N : 1], strides[N ? N : 1]; };

//: cc_tuple
template <class... Items> struct cc_tuple;

//: cc_shared
#ifndef CC_CPU
#define cc_shared(T, name, count, alignment, offset) __shared__ __align__(alignment) T name[count]
#endif

//: cc_declare_dynamic_shared cc_dynamic_shared_bytes
#ifndef CC_CPU
#define cc_declare_dynamic_shared(alignment) extern __shared__ __align__(alignment) char cc_dynamic_shared[];
__device__ inline i32 cc_dynamic_shared_bytes() { i32 n; asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(n)); return n; }
#endif

//: cc_tensor_map
#ifdef CC_CPU
#define __grid_constant__
#endif
struct __align__(64) cc_tensor_map { u64 words[16]; };

//: cc_laneid
#ifndef CC_CPU
__device__ inline i32 cc_laneid() { i32 lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane; }
#endif

//: cc_atomic_update cc_atomic_max cc_atomic_min cc_atomic_nanmax cc_atomic_nanmin cc_atomic_inc cc_atomic_dec
template <int N> struct cc_word { typedef u64 type; };
template <> struct cc_word<4> { typedef u32 type; };
template <> struct cc_word<2> { typedef u16 type; };
template <class T, class F> __device__ inline T cc_atomic_update(T* place, F next) {
  typedef typename cc_word<sizeof(T)>::type W;
  for (W old = *(volatile W*)place, seen;; old = seen) {
    W wanted = cc_bitcast<W>(next(cc_bitcast<T>(old)));
    if (wanted == old || (seen = atomicCAS((W*)place, old, wanted)) == old) return cc_bitcast<T>(old);
  }
}
#define CC_ATOMIC(name, next) \
  template <class T> __device__ inline T name(T* place, T x) { return cc_atomic_update(place, [x](T old) { return next; }); }
CC_ATOMIC(cc_atomic_max, old < x ? x : old)
CC_ATOMIC(cc_atomic_min, old > x ? x : old)
CC_ATOMIC(cc_atomic_nanmax, old < x || old != old ? x : old)
CC_ATOMIC(cc_atomic_nanmin, old > x || old != old ? x : old)
CC_ATOMIC(cc_atomic_inc, old >= x ? 0 : old + 1)
CC_ATOMIC(cc_atomic_dec, old == 0 || old > x ? x : old - 1)

//: cc_atomic_add_half
__device__ inline f16 cc_atomic_add_half(f16* place, f16 x) {
#ifndef CC_CPU
  f16 old;
  asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(old.bits) : "l"(place), "h"(x.bits) : "memory");
#else
  f16 old = *place;
  *place = cc_to_half(cc_from_half(old) + cc_from_half(x));
#endif
  return old;
}

//: cc_error cc_errors
struct cc_error { u32 claimed, site; u64 tag; u32 block[3], thread[3]; u64 values[4]; };
struct cc_errors { cc_error* record; u64 tag; };

//: cc_stack cc_watch_stack cc_stack_pointer cc_exit
// A recursive function raises once the stack has grown down past the floor. If nothing needs it to
// return, it ends its thread on the spot, which leaves the compiler free to make a loop of it.
#ifndef CC_CPU
struct cc_stack { cc_errors errors; u32 floor; };
__device__ inline u32 cc_stack_pointer() { u32 at; asm volatile("stacksave.u32 %0;" : "=r"(at)); return at; }
#define cc_watch_stack(room) cc_stack watched = {errors, cc_stack_pointer() - (u32)room}, *stack = &watched
#define cc_exit(stack) { asm volatile("exit;"); __builtin_unreachable(); }
#else
struct cc_stack { cc_errors errors; u64 floor; cc_cpu_jump exit; };
#define cc_stack_pointer() (u64)__builtin_frame_address(0)
#define cc_watch_stack(room) \
  cc_stack watched = {errors, cc_stack_pointer() - room}, *stack = &watched; if (_setjmp(stack->exit)) return
#define cc_exit(stack) _longjmp(stack->exit, 1);
#endif

//: cc_nrt_raise
extern "C" __device__ void cc_nrt_raise(cc_errors errors, u32 site, u64 a = 0, u64 b = 0, u64 c = 0, u64 d = 0);

//: cc_raise
// The record is in host memory, which is slow to reach, so one lane speaks for its warp.
static __device__ __noinline__ void cc_raise(cc_errors errors, u32 site, u64 a = 0, u64 b = 0, u64 c = 0, u64 d = 0) {
  volatile cc_error* record = errors.record;
#ifndef CC_CPU
  if (__activemask() & ((1U << cc_laneid()) - 1)) return;
#endif
  if (!record || record->claimed || (errors.tag && record->tag == errors.tag)) return;  // It was heard.
  if (atomicCAS(&errors.record->claimed, 0U, 1U)) return;
  record->tag = errors.tag;
  record->block[0] = blockIdx.x, record->block[1] = blockIdx.y, record->block[2] = blockIdx.z;
  record->thread[0] = threadIdx.x, record->thread[1] = threadIdx.y, record->thread[2] = threadIdx.z;
  record->values[0] = a, record->values[1] = b, record->values[2] = c, record->values[3] = d;
  __threadfence_system();
  record->site = site;
}

//: cc_grid_sync
// A barrier on the counter that the driver gives each cooperative launch. Its top bit flips when
// all blocks have added to it. Threads that raised never arrive, so any thread may have to speak
// for its block, and if a whole block is missing the others give up and take their counts back.
#ifndef CC_CPU
static __device__ bool cc_grid_sync(const volatile void* raised) {
  __shared__ volatile u32 speaker;
  u32 me = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, high, low;
  bool passed = true;
  speaker = me;
  __syncthreads();
  if (speaker == me) {
    asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
    u32* counter = (u32*)((u64)high << 32 | low) + 1;
    u32 share = blockIdx.x | blockIdx.y | blockIdx.z ? 1 : 0x80000001U - gridDim.x * gridDim.y * gridDim.z;
    __threadfence();
    u32 before = atomicAdd(counter, share), now;
    for (u32 spins = 1; passed && (i32)((now = *(volatile u32*)counter) ^ before) >= 0; spins++)
      if (raised && spins % 65536 == 0 && *(const volatile u32*)raised)
        passed = atomicCAS(counter, now, now - share) != now;
    __threadfence();
  }
  return __syncthreads_and(passed);
}
#endif

//: cc_checked_product
__device__ inline i64 cc_checked_product(i64 a, i64 b) {
  return (a | b) < 0 || __umul64hi(a, b) || cc_mul(a, b) < 0 ? -1 : cc_mul(a, b);
}

//: cc_owner
struct cc_owner { u32 references, counted; u64 units; };

//: cc_retain cc_release cc_nrt_allocate cc_nrt_attach
extern "C" __device__ void cc_nrt_attach(u64 heap);
extern "C" __device__ cc_owner* cc_nrt_allocate(i64 bytes);
extern "C" __device__ void cc_nrt_free(cc_owner* owner);
__device__ inline void cc_retain(cc_owner* owner) { if (owner) owner->references++; }
__device__ inline void cc_release(cc_owner*& owner) {
  if (owner && !--owner->references) cc_nrt_free(owner);
  owner = nullptr;
}
