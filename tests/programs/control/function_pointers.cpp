// Indirect calls: from tables, returned, compared, and with arguments on the stack.
using Operation = u32 (*)(u32, u32);

u32 add(u32 a, u32 b) { return a + b; }
static u32 subtract(u32 a, u32 b) { return a - b; }
template <u32 Shift> u32 blend(u32 a, u32 b) { return a << Shift ^ b; }
Operation operations[] = {add, subtract, blend<3>, blend<11>, [](u32 a, u32 b) { return a / (b | 1); }};

NOINLINE Operation choose(u32 x) { return x % 6 < 5 ? operations[x % 6] : nullptr; }
NOINLINE u32 apply(u32 a, u32 b, Operation operation) { return operation(b, a); }

u64 sum(u32 a, u64 b, u8 c, u32 d, i16 e, u64 f) { return a + b * 3 + c * 5 + d * 7 + e * 11 + f * 13; }
u64 (*volatile many)(u32, u64, u8, u32, i16, u64) = sum;

void program(Test &t) {
  u32 x = 1;
  for (int i = 0; i < 40; ++i) {
    Operation operation = choose(t.word());
    t.put(operation == subtract);
    if (operation)
      t.put(x = apply(x, t.word(), operation));
    t.put(many(x, t.wide(), x >> 3, t.word(), x >> 9, t.wide()));
  }
}
