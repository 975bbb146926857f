// Lanes must not carry into their neighbours.
template <class Vector> NOINLINE Vector operate(Test &t, Vector a, Vector b) {
  t.put_lanes(a + b);
  t.put_lanes(a - b);
  t.put_lanes(a * b);
  t.put_lanes((a & b) ^ ~a);
  t.put_lanes(a >> 3);
  t.put_lanes(a << (b & 7));
  t.put_lanes(a < b);
  a[t.below(2)] = b[t.below(2)];
  return a > b ? a : b;
}

template <class Vector> void check(Test &t) {
  Vector a, b;
  t.fill(&a, sizeof a);
  t.fill(&b, sizeof b);
  t.put_lanes(operate(t, a, b));
}

void program(Test &t) {
  for (int i = 0; i < 8; ++i) {
    check<uchar4>(t);
    check<short2>(t);
    check<ushort4>(t);
    check<uint2>(t);
    short4 shorts = bits<short4>(t.wide());
    t.put_lanes(__builtin_shufflevector(shorts, shorts >> 1, 3, 4, 0, 6));
    t.put_lanes(__builtin_convertvector(bits<char4>(t.word()), short4));
    t.put_lanes(__builtin_convertvector(bits<int2>(shorts), ushort2));
  }
}
