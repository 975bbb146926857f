// The tile stores only whole words, so bytes and shorts are merged into them.
struct Mixed {
  u8 a;
  bool b;
  i16 c;
  i8 d[3];
  u8 e;
};

NOINLINE void update(Mixed &m, u32 x) {
  m.a += x;
  m.b = !m.b;
  m.d[x % 3] = m.c >> 4;
  m.c ^= x >> 8;
}

// The pointers may be into one word.
NOINLINE u32 overlap(u8 *a, u8 *b, u32 *word) {
  *word += 0x01010101;
  *a = 1;
  *b += 2;
  return *word + *a;
}

void program(Test &t) {
  Mixed items[5] = {};
  u8 counts[13] = {};
  i16 sums[7] = {};
  for (int i = 0; i < 100; ++i) {
    u32 x = t.word();
    update(items[i % 5], x);
    ++counts[x % 13];
    sums[x % 7] += i8(x >> 8);
    t.put(overlap(reinterpret_cast<u8 *>(&x) + i % 4, reinterpret_cast<u8 *>(&x) + i % 3, &x));
  }
  t.put_bytes(items, sizeof items);
  t.put_bytes(counts, sizeof counts);
  for (i16 sum : sums)
    t.put(sum);
}
