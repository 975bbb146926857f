// Shifts, rotations and funnel shifts by every count.
template <int... N> NOINLINE void by_constants(Test &t, u64 x) {
  (t.put((x << N) + (x >> N)), ...);
  (t.put(i64(x) >> N), ...);
}

void program(Test &t) {
  for (u32 n = 0; n < 64; ++n) {
    u64 x = t.wide();
    u32 low = x, high = x >> 32, m = n % 32;
    t.put(x << n);
    t.put(x >> n);
    t.put(i64(x) >> n);
    t.put(__builtin_rotateleft64(x, n));
    t.put(low << m);
    t.put(i32(low) >> m);
    t.put(__builtin_rotateright32(low, n));
    t.put(m ? high << m | low >> (32 - m) : high);
    t.put(__builtin_rotateleft16(low, n));
    t.put(__builtin_rotateright8(low, n));
    t.put(i8(i8(low) >> n % 8));
    t.put(u16(u16(low) << n % 16));
    if (n < 8)
      by_constants<1, 16, 31, 32, 33, 63>(t, x);
  }
}
