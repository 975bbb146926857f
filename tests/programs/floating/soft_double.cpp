// IEEE double over its whole range: denormals, overflow and cancellation.
NOINLINE void put_number(Test &t, double x, u32 line = __builtin_LINE()) { t.put(x == x ? x : -1.0, line); }

void program(Test &t) {
  for (int i = 0; i < 200; ++i) {
    u64 x = t.wide(), y = t.wide();
    if (i % 4 == 1)
      y = x ^ y >> 40 ^ y << 63;
    if (i % 4 == 2)
      x &= 0x803fffffffffffff, y = bits<u64>(t.f64());
    if (i % 4 == 3)
      x = bits<u64>(t.f64()), y = bits<u64>(t.f64());
    double a = bits<double>(x), b = bits<double>(y);
    put_number(t, a + b);
    put_number(t, a - b);
    put_number(t, a * b);
    put_number(t, a / b);
    put_number(t, -a);
    put_number(t, __builtin_sqrt(__builtin_fabs(a)));
  }
}
