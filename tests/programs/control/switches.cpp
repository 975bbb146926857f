// Dense, sparse, narrow and 64-bit switches, look-up tables and fall-through.
NOINLINE u32 dense(i32 selector, u32 x) {
  switch (selector) {
  case -2: return x + 1;
  case -1: x *= 3; [[fallthrough]];
  case 0: return x ^ 0x55;
  case 1: return x >> 3;
  case 2: case 4: return ~x;
  case 5: x -= 9; break;
  case 6: return x * x;
  case 7: return x << 7;
  default: x = 0;
  }
  return x + 100;
}

NOINLINE i16 table(i8 selector) {
  switch (selector) {
  case -3: return 500;
  case -2: return -7;
  case -1: return 32000;
  case 0: return 12;
  case 1: return -999;
  case 3: return 4;
  default: return 0;
  }
}

NOINLINE u32 sparse(u64 selector, u32 x) {
  switch (selector) {
  case 0: return x;
  case 1ull << 12: return x + 1;
  case 1ull << 31: return x * 5;
  case 1ull << 32: return x - 7;
  case 1ull << 63: return x ^ 9;
  default: return 1;
  }
}

NOINLINE bool is_separator(char c) { return c == ' ' || c == ',' || c == ';' || c == '\t' || c == '\n' || c == ':'; }

NOINLINE u32 unrolled_sum(const u8 *data, u32 count) {
  u32 sum = 0, passes = (count + 3) / 4;
  switch (count % 4) {
  case 0: do { sum = sum * 5 + *data++;
  case 3: sum ^= *data++;
  case 2: sum += *data++;
  case 1: sum -= *data++;
          } while (--passes);
  }
  return sum;
}

void program(Test &t) {
  u8 data[70];
  t.fill(data, sizeof data);
  for (i32 i = -5; i < 65; ++i) {
    t.put(dense(i, t.word()));
    t.put(table(i + 256 * t.below(3)));
    t.put(sparse(i < 0 || i > 63 ? 0 : 1ull << i, t.word()));
    t.put(is_separator(i));
    t.put(unrolled_sum(data, i + 6));
  }
}
