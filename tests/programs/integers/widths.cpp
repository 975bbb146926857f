// Narrow values in wide registers: their upper bits must never show.
template <class From> NOINLINE void widen(Test &t, From x) {
  t.put(i64(x));
  t.put(u16(x));
  t.put(i8(x));
  t.put(bool(x));
}

NOINLINE i8 next_signed(i8 x) { return x + 1; }
NOINLINE u16 square(u16 x) { return u32(x) * x; }
NOINLINE bool exactly_one(bool a, bool b, bool c) { return (a ^ b ^ c) & !(a & b & c); }

// The closed form of this sum needs a 33-bit product.
NOINLINE u32 triangle(u32 n) {
  u32 sum = 0;
  for (u32 i = 0; i < n; ++i)
    sum += i * i + i;
  return sum;
}

void program(Test &t) {
  for (int i = 0; i < 32; ++i) {
    u64 x = t.wide();
    widen<bool>(t, x & 4);
    widen<char>(t, x);
    widen<u8>(t, x);
    widen<i16>(t, x);
    widen<u16>(t, x);
    widen<i32>(t, x);
    widen<u32>(t, x);
    t.put(next_signed(x) < next_signed(x >> 8));
    t.put(square(x) >> 3);
    t.put(-i32(exactly_one(x & 1, x & 2, x & 4)));
    t.put(triangle(x & 255));
    u32 steps = 0;
    for (u8 wrapping = x; wrapping != u8(x >> 8); wrapping += 7)
      ++steps;
    t.put(steps);
  }
}
