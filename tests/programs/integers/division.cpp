// The tile cannot divide: by variables it calls the runtime, and by constants it may multiply or shift.
template <class T> NOINLINE void by_variable(Test &t, T a, T b) {
  t.put(quotient(a, b));
  t.put(modulo(a, b));
}

template <class T, int... Divisor> NOINLINE void by_constants(Test &t, T a) {
  (t.put(T(a / T(Divisor))), ...);
  (t.put(T(a % T(Divisor))), ...);
}

void program(Test &t) {
  for (int i = 0; i < 40; ++i) {
    u64 a = t.wide(), b = t.wide() >> t.below(64);
    by_variable<i8>(t, a, b);
    by_variable<u16>(t, a, b);
    by_variable<i32>(t, a, b);
    by_variable<u32>(t, a, b);
    by_variable<i64>(t, a, i % 2 ? b : -b);
    by_variable<u64>(t, a, b);
    by_constants<u32, 2, 3, 6, 7, 10, 641, 65537, -5>(t, a);
    by_constants<i32, 2, 3, 7, 16, -4, -9>(t, a);
    by_constants<i16, 3, 8>(t, a);
    by_constants<u8, 6, 255>(t, a);
    by_constants<i64, 8, 10, -1000003>(t, a);
    by_constants<u64, 3, 1024>(t, a);
  }
}
