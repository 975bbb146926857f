// To integers toward zero, and from them to the nearest, with no double rounding.
template <class Real> NOINLINE void from_integers(Test &t, u64 x) {
  t.put(Real(i8(x)));
  t.put(Real(u16(x)));
  t.put(Real(i32(x)));
  t.put(Real(u32(x)));
  t.put(Real(i64(x)));
  t.put(Real(x));
  t.put(Real(bool(x & 1)));
}

// |x| is below 256.
template <class Real> NOINLINE void to_integers(Test &t, Real x) {
  Real size = x < 0 ? -x : x;
  t.put(i8(x / 2));
  t.put(u8(size));
  t.put(i16(x * 100));
  t.put(i32(x));
  t.put(i32(x * 0x1p23f));
  t.put(u32(size * 0x1p24f));
  t.put(i64(x * 0x1p20f));
  t.put(i64(x * 0x1p55f));
  t.put(u64(size * 0x1p56f));
}

void program(Test &t) {
  for (int i = 0; i < 64; ++i) {
    u64 x = i % 8 ? t.wide() >> i : (0x8000008000000001ull >> i / 2) | 1;
    from_integers<float>(t, x);
    from_integers<double>(t, x);
    to_integers(t, t.f32());
    to_integers(t, t.f64());
    t.put(float(t.f64()));
    t.put(double(t.f32()));
  }
}
