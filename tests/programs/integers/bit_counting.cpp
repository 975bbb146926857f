// Builtins, and loops that the optimiser turns into them.
NOINLINE u32 count_by_loop(u32 x) {
  u32 count = 0;
  for (; x; x &= x - 1)
    ++count;
  return count;
}

NOINLINE u32 length_by_loop(u32 x) {
  u32 length = 0;
  for (; x; x >>= 1)
    ++length;
  return length;
}

void program(Test &t) {
  for (int i = 0; i < 80; ++i) {
    u64 x = t.wide() >> t.below(64) << t.below(40);
    u32 w = t.word();
    t.put(__builtin_popcount(w) + 100 * __builtin_popcountll(x));
    t.put(__builtin_parity(w));
    t.put(w ? __builtin_clz(w) : 32);
    t.put(w ? __builtin_ctz(w) : 32);
    t.put(x ? __builtin_clzll(x) : 64);
    t.put(x ? __builtin_ctzll(x) : 64);
    t.put(__builtin_clzg(u16(w), 16) + 100 * __builtin_ctzg(u8(w), 8));
    t.put(__builtin_ffs(w) + 100 * __builtin_clrsb(w));
    t.put(__builtin_bswap16(w));
    t.put(__builtin_bswap32(w));
    t.put(__builtin_bswap64(x));
    t.put(__builtin_bitreverse8(w));
    t.put(__builtin_bitreverse32(w));
    t.put(__builtin_bitreverse64(x));
    t.put(count_by_loop(w) + 100 * length_by_loop(w));
  }
}
