// Ordered and unordered predicates, as values and as branches, with NaNs, infinities and both zeros.
template <class T> NOINLINE void compare(Test &t, T a, T b) {
  t.put((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a >= b) << 4 | (a > b) << 5);
  t.put(!(a < b) | !(a <= b) << 1 | !(a >= b) << 2 | !(a > b) << 3 | (a < b || a > b) << 4 |
        (a != a || b != b) << 5 | !(a < b || a > b) << 6);
  if (a < b)
    t.put(a);
  else if (!(a >= b))
    t.put(-1);
  T smaller = a < b ? a : b;
  if (smaller == smaller)
    t.put(smaller);
}

volatile u16 halves[] = {0, 0x8000, 0x3c00, 0xbc01, 0x0001, 0x7bff, 0x7e00};
volatile u32 floats[] = {0, 0x80000000, 0x3f800000, 0xbf800001, 0x7f800000, 0xff800000, 0x7fc00000};
volatile u64 doubles[] = {0, 1ull << 63, 1, 0xbffull << 52, (0xbffull << 52) + 1, 0x7ffull << 52, 0xfffull << 51};

void program(Test &t) {
  for (int i = 0; i < 7; ++i)
    for (int j = 0; j < 7; ++j) {
      compare(t, bits<half>(halves[i]), bits<half>(halves[j]));
      compare(t, bits<float>(floats[i]), bits<float>(floats[j]));
      compare(t, bits<double>(doubles[i]), bits<double>(doubles[j]));
    }
}
