// Dates and strings of a fixed width, in paragraphs as in prelude.h, which comes before these.

//: cc_days_before_month cc_month_of_day
// Months and days count from 1970. The years here start in March, so that a leap day comes last,
// and from then on each five months have 153 days. Year 0 starts 719,468 days before 1970.
__device__ inline i64 cc_days_before_month(i64 months) {
  i64 since = cc_add(months, 1970 * 12 - 2), year = cc_floordiv(since, 12LL), month = cc_mod(since, 12LL);
  i64 leap_days = (year >> 2) - cc_floordiv(year, 100LL) + cc_floordiv(year, 400LL);
  return cc_add(cc_mul(year, 365), leap_days + (153 * month + 2) / 5 - 719468);
}
// The calendar repeats after 4,800 months, and within those the mean month is out by at most one.
__device__ inline i64 cc_month_of_day(i64 days) {
  i64 day = cc_mod(days, 146097LL), month = day * 4800 / 146097;
  month += (cc_days_before_month(month + 1) <= day) - (cc_days_before_month(month) > day);
  return cc_floordiv(days, 146097LL) * 4800 + month;
}

//: cc_bytes cc_text cc_string
template <class C, int N> struct cc_string {
  C at[N];
  __device__ C operator[](i64 i) const { return (u64)i < N ? at[i] : 0; }
};
template <int N> using cc_bytes = cc_string<u8, N>;
template <int N> using cc_text = cc_string<u32, N>;

//: cc_string_length
template <class C, int N> __device__ i64 cc_string_length(const cc_string<C, N>& s) {
  int length = 0;
  for (int i = 0; i < N; i++) length = s.at[i] ? i + 1 : length;
  return length;
}

//: cc_string_part
// The characters from `start` on, `count` at most, and then those of `rest`.
template <class T, class S, class R> __device__ T cc_string_part(const S& s, i64 start, i64 count, const R& rest) {
  T part;
  for (int i = 0; i < sizeof part / sizeof *part.at; i++) part.at[i] = i < count ? s[start + i] : rest[i - count];
  return part;
}

//: cc_string_order
template <class C, int N, int M> __device__ i64 cc_string_order(const cc_string<C, N>& a, const cc_string<C, M>& b) {
  for (int i = 0; i < (N > M ? N : M); i++)
    if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
  return 0;
}

//: cc_string_find
// The first place from `first` to `last` where the first `count` characters of `part` stand, or -1.
template <class S, class P> __device__ i64 cc_string_find(const S& s, const P& part, i64 count, i64 first, i64 last) {
  for (i64 start = first; start <= last; start++) {
    int same = 0;
    while (same < count && s[start + same] == part[same]) same++;
    if (same == count) return start;
  }
  return -1;
}
