// Direct, mutual and tail recursion, with locals that must survive the calls.
u32 ackermann(u32 m, u32 n) { return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1); }
u64 gcd(u64 a, u64 b) { return b ? gcd(b, a % b) : a; }

NOINLINE u32 male(u32 n);
NOINLINE u32 female(u32 n) { return n ? n - male(female(n - 1)) : 1; }
NOINLINE u32 male(u32 n) { return n ? n - female(male(n - 1)) : 0; }

u32 queens(u32 all, u32 columns, u32 left, u32 right) {
  u32 count = columns == all;
  for (u32 open = all & ~(columns | left | right); open; open &= open - 1) {
    u32 square = open & -open;
    count += queens(all, columns | square, (left | square) << 1, (right | square) >> 1);
  }
  return count;
}

void merge_sort(u16 *items, u32 count) {
  if (count < 2)
    return;
  u32 middle = count / 2;
  merge_sort(items, middle);
  merge_sort(items + middle, count - middle);
  u16 merged[40];
  for (u32 i = 0, a = 0, b = middle; i < count; ++i)
    merged[i] = b == count || (a < middle && items[a] <= items[b]) ? items[a++] : items[b++];
  for (u32 i = 0; i < count; ++i)
    items[i] = merged[i];
}

void program(Test &t) {
  t.put(ackermann(2, 3 + t.below(4)));
  t.put(gcd(u64(t.word()) * 360360, u64(t.word()) * 5040));
  t.put(female(12 + t.below(4)));
  t.put(queens((64 << t.below(2)) - 1, 0, 0, 0));
  u16 items[40];
  t.fill(items, sizeof items);
  merge_sort(items, 40);
  t.put_bytes(items, sizeof items);
}
