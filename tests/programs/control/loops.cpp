// Counted loops at the limits of the repeat counter, early exits, and values that trade places.
NOINLINE u32 counted(u32 count, u32 x) {
  for (u32 i = 0; i < count; ++i)
    x = x * 5 + (x >> 7) + 1;
  return x;
}

NOINLINE u32 downward(i32 from, i32 to, const u32 *data) {
  u32 x = 0;
  for (i32 i = from; i >= to; i -= 3)
    x = x * 3 ^ data[i & 15];
  return x;
}

NOINLINE u32 rotate(u32 count, u32 a, u32 b, u32 c) {
  u32 previous = 0;
  do {
    previous = a;
    a = b, b = c, c = previous;
  } while (count--);
  return a + 3 * b + 9 * c + 27 * previous;
}

NOINLINE i32 search(const u32 *data, u32 mask) {
  for (i32 i = 0; i < 16; ++i) {
    if (data[i] & 1)
      continue;
    for (i32 j = i + 1; j < 16; ++j) {
      if (data[j] < 3)
        break;
      if (((data[i] ^ data[j]) & mask) == 0)
        return 16 * i + j;
    }
  }
  return -1;
}

volatile u32 counts[] = {0, 1, 2, 4095, 4096, 65535, 65536, 65537};

void program(Test &t) {
  u32 data[16];
  t.fill(data, sizeof data);
  for (u32 i = 0; i < 8; ++i) {
    t.put(counted(counts[i], t.word()));
    t.put(downward(i8(t.word()), i8(t.word()), data));
    t.put(rotate(i, t.word(), t.word(), t.word()));
    t.put(search(data, (1 << 2 * i) - 1));
    u64 sum = 0;
    for (u64 wide = 0xfffffffa; wide < 0xfffffffcull + i; ++wide)
      sum = sum * 3 + wide;
    t.put(sum);
  }
}
