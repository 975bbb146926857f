// memcpy, memmove, memset and memcmp at every alignment, with sizes known and unknown to the compiler.
template <u32 Size> NOINLINE void fixed(u8 *to, const u8 *from, u8 filler) {
  __builtin_memcpy(to, from, Size);
  __builtin_memmove(to + 1, to, Size);
  __builtin_memset(to + Size, filler, Size);
}

void program(Test &t) {
  alignas(8) u8 source[96], buffer[96];
  t.fill(source, sizeof source);
  t.fill(buffer, sizeof buffer);
  for (u32 to = 0; to < 8; ++to)
    for (u32 from = 0; from < 8; ++from) {
      u32 size = t.below(42);
      __builtin_memcpy(buffer + to, source + from, size);
      buffer[to + t.below(48)] ^= 0x80;
      int order = __builtin_memcmp(buffer + to, source + from, size);
      t.put((order > 0) - (order < 0));
      t.put(__builtin_memcmp(buffer + to, source + from, 6) == 0);
      __builtin_memmove(buffer + 8 + to, buffer + 8 + from, t.below(42));
      t.put_bytes(buffer, 64);
      __builtin_memset(buffer + to, t.word(), t.below(20));
      fixed<2>(buffer + 20 + to, source + from, size);
      fixed<8>(buffer + 32 + to, source + from, 0);
      t.put_bytes(buffer, 64);
      fixed<3>(buffer + to, source + from, 255);
      fixed<21>(buffer + 16 + to, source + from, size);
      t.put_bytes(buffer, sizeof buffer);
    }
}
