// Large, over-aligned and variable-sized stack frames.
NOINLINE u32 misalignment(const volatile void *pointer, u32 alignment) {
  const volatile void *volatile hidden = pointer;
  return reinterpret_cast<__UINTPTR_TYPE__>(hidden) % alignment;
}

NOINLINE void large(Test &t, u32 a, u32 b, u32 c, u32 on_stack) {
  volatile u8 before[5] = {1, 2, 3, 4, 5};
  u32 words[2100];
  volatile u8 after[5] = {6, 7, 8, 9, 10};
  for (u32 i = 0; i < 2100; ++i)
    words[i] = a * i + b;
  words[2099] += c + before[4] + after[3] + on_stack;
  t.put_bytes(words + 2000, 400);
}

NOINLINE void over_aligned(Test &t, u32 a, u32 b, u32 c, u32 on_stack) {
  alignas(32) u8 block[40];
  t.fill(block, sizeof block);
  t.put(misalignment(block, 32));
  t.put(block[a % 40] + b + c + on_stack);
}

NOINLINE u32 variable(Test &t, u32 size, u32 b, u32 c, u32 on_stack) {
  u8 *kept = static_cast<u8 *>(__builtin_alloca(size));
  t.fill(kept, size);
  for (u32 pass = 1; pass < 200; ++pass) {
    u32 scratch[size + pass % 5];
    for (u32 i = 0; i < size; ++i)
      scratch[i] = kept[i] + pass;
    if (pass % 64 == 0)
      over_aligned(t, scratch[0], b, c, scratch[size - 1]);
    kept[pass % size] ^= scratch[(pass + 1) % size];
  }
  t.put_bytes(kept, size);
  return on_stack + size;
}

void program(Test &t) {
  large(t, t.word(), t.word(), t.word(), t.word());
  t.put(variable(t, 21 + t.below(9), t.word(), t.word(), t.word()));
}
