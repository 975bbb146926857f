// A loop with two entries, short circuits with side effects, and a threaded interpreter.
NOINLINE u32 irreducible(u32 x, u32 y) {
  u32 steps = 0;
  if (x & 1)
    goto odd;
even:
  x = x / 2 + y;
  if (++steps > 20)
    return x;
  if (x & 4)
    goto even;
odd:
  y = y * 3 + x;
  if (++steps <= 20)
    goto even;
  return y;
}

NOINLINE bool noted(u32 &trace, u32 step, bool result) {
  trace = trace * 8 + step;
  return result;
}

NOINLINE u32 interpret(const u8 *code, u32 x) {
  static const void *const handlers[] = {&&increment, &&twist, &&halve, &&stop};
  goto *handlers[*code++];
increment:
  x += 77;
  goto *handlers[*code++];
twist:
  x ^= x << 9;
  goto *handlers[*code++];
halve:
  x /= 2;
  goto *handlers[*code++];
stop:
  return x;
}

void program(Test &t) {
  for (u32 i = 0; i < 16; ++i) {
    t.put(irreducible(t.word(), t.word()));
    u32 trace = 0;
    t.put((noted(trace, 1, i & 1) && noted(trace, 2, i & 2)) || (!noted(trace, 3, i & 4) && noted(trace, 4, i & 8)));
    t.put(trace);
    u8 code[12];
    for (u8 &operation : code)
      operation = t.below(3);
    code[11] = 3;
    t.put(interpret(code, t.word()));
  }
}
