// Every operator and comparison at every width and signedness.
template <class T, class Unsigned> NOINLINE void operate(Test &t, T a, T b) {
  Unsigned x = a, y = b;
  t.put(T(x + y));
  t.put(T(x - y));
  t.put(T(x * y));
  t.put(T(-x));
  t.put(T((x & y) ^ (~x | y >> 1)));
  t.put(T(x & ~y));
  t.put(T(~(x ^ y)));
  t.put((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a >= b) << 4 | (a > b) << 5);
  t.put(a < b ? a : b);
  t.put(a > b ? a : b);
  t.put(T(a < 0 ? -x : x));
}

void program(Test &t) {
  for (int i = 0; i < 24; ++i) {
    u64 a = t.wide(), b = i % 6 ? t.wide() : a ^ u64(i % 12) << 31;
    operate<i8, u32>(t, a, b);
    operate<u8, u32>(t, a, b);
    operate<i16, u32>(t, a, b);
    operate<u16, u32>(t, a, b);
    operate<i32, u32>(t, a, b);
    operate<u32, u32>(t, a, b);
    operate<i64, u64>(t, a, b);
    operate<u64, u64>(t, a, b);
  }
}
