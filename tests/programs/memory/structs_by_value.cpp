// Structs of every size class as arguments and results. The callee's changes stay its own.
template <class Item, u32 Count> struct Box {
  Item items[Count];
};

template <class B> NOINLINE B combine(u32 first, B a, u8 between, B b) {
  for (auto &item : a.items)
    item = item + first + between;
  b.items[0] ^= a.items[sizeof a.items / sizeof a.items[0] - 1];
  return first & 1 ? a : b;
}

template <class Item, u32 Count> void check(Test &t) {
  Box<Item, Count> a, b;
  t.fill(&a, sizeof a);
  t.fill(&b, sizeof b);
  auto c = combine(t.word() | 1, a, 3, combine(t.word() & ~1, b, 200, a));
  t.put_bytes(&c, sizeof c);
  a = combine(2, c, 1, a);
  t.put_bytes(&a, sizeof a);
  t.put_bytes(&b, sizeof b);
}

struct Empty {};
NOINLINE u32 skip(Empty, u32 a, Empty, u32 b) { return a - b; }

void program(Test &t) {
  check<u8, 1>(t);
  check<u8, 3>(t);
  check<u8, 7>(t);
  check<u8, 13>(t);
  check<u16, 3>(t);
  check<u32, 2>(t);
  check<u32, 3>(t);
  check<u64, 2>(t);
  check<u32, 40>(t);
  t.put(skip({}, t.word(), {}, 5));
}
