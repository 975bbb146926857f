// Integer arguments that overflow to the stack, and calls whose arguments trade registers.
NOINLINE u64 take(i8 a, u64 b, u16 c, i32 d, i64 e, bool f, const u32 *g, i16 h, u64 i) {
  return ((((((a * 3ull + b) * 5 + c) * 7 + d) * 11 + e) * 13 + f) * 17 + *g + h) * 19 + i;
}
NOINLINE u64 straddle(u32 a, u32 b, u32 c, u64 d, u32 e) { return a + 2 * b + 3 * c + 5 * d + 7 * e; }
NOINLINE u32 four(u32 a, u32 b, u32 c, u32 d) { return a + 10 * b + 100 * c + 1000 * d; }
NOINLINE u32 cycle(u32 a, u32 b, u32 c, u32 d) { return four(b, c, d, a); }
NOINLINE u32 swaps(u32 a, u32 b, u32 c, u32 d) { return four(b, a, d, c) ^ four(d, d, a, a); }
NOINLINE u64 forward(u64 d, u32 e, u32 c, u32 b, u32 a) { return straddle(a, b, c, d, e); }

void program(Test &t) {
  for (int i = 0; i < 8; ++i) {
    u32 a = t.word(), b = t.word(), c = t.word(), d = t.word();
    t.put(take(a, t.wide(), b, c, t.wide(), d & 1, &d, a >> 8, take(d, 1, c, b, -1, true, &a, -2, 3)));
    t.put(forward(t.wide(), a, b, c, d));
    t.put(cycle(a, b, c, d));
    t.put(swaps(a, b, c, d));
  }
}
