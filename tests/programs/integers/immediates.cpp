// Constants on both sides of what each immediate field holds.
template <u32 K> NOINLINE void with(Test &t, u32 x) {
  t.put(x + K);
  t.put(K - x);
  t.put(x * K);
  t.put(x & K);
  t.put(x | K);
  t.put(x ^ K);
  t.put((x < K) + 2 * (i32(x) < i32(K)) + 4 * (x == K) + 8 * (x > K) + 16 * (i32(x) >= i32(K)));
  t.put(i32(x) > i32(K) ? x : K);
}

template <u32... K> void with_each(Test &t) {
  (with<K>(t, t.word()), ...);
  (with<K>(t, K), ...);
  (with<K>(t, K - 1), ...);
  (with<K>(t, K + 1), ...);
}

void program(Test &t) {
  with_each<0xfff, 0x1000, 0x7fff, 0x8000, 0xffff, 0x10000, 0xfffff, 0x100000, 0xfff00000, 0x12345678,
            0x80000000, -1u, -0x1000u, -0x8000u, -0x8001u>(t);
}
