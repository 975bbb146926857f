// Sixteen words and five 64-bit values live at once, in a loop and across calls.
inline void mix(u32 &a, u32 &b, u32 &c, u32 &d) {
  a += b, d = __builtin_rotateleft32(d ^ a, 16);
  c += d, b = __builtin_rotateleft32(b ^ c, 12);
  a += b, d = __builtin_rotateleft32(d ^ a, 8);
  c += d, b = __builtin_rotateleft32(b ^ c, 7);
}

void program(Test &t) {
  u32 a = t.word(), b = t.word(), c = t.word(), d = t.word(), e = t.word(), f = t.word(), g = t.word(),
      h = t.word(), i = t.word(), j = t.word(), k = t.word(), l = t.word(), m = t.word(), n = t.word(),
      o = t.word(), p = t.word();
  u64 v = t.wide(), w = t.wide(), x = t.wide(), y = t.wide(), z = t.wide();
  for (u32 round = 0, rounds = 9 + t.below(4); round < rounds; ++round) {
    mix(a, e, i, m), mix(b, f, j, n), mix(c, g, k, o), mix(d, h, l, p);
    if (a & 1)
      t.put(v += w * x + b);
    else
      w ^= y + (z >> (c & 63));
    mix(a, f, k, p), mix(b, g, l, m), mix(c, h, i, n), mix(d, e, j, o);
    x += v ^ d, y -= w + e, z = z * 3 + y;
  }
  const u32 words[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p};
  for (u32 word : words)
    t.put(word);
  t.put(v ^ w ^ x ^ y ^ z);
}
