// Checked, saturating and three-way arithmetic, which reach the back end as intrinsics.
template <class T> NOINLINE void checked(Test &t, T a, T b) {
  T sum, difference, product;
  t.put(__builtin_add_overflow(a, b, &sum) + 2 * __builtin_sub_overflow(a, b, &difference) +
        4 * __builtin_mul_overflow(a, b, &product));
  t.put(sum);
  t.put(difference);
  t.put(product);
  t.put(__builtin_elementwise_add_sat(a, b));
  t.put(__builtin_elementwise_sub_sat(a, b));
  t.put((a > b) - (a < b));
}

NOINLINE i16 clamped_sum(i16 a, i16 b) {
  int sum = a + b;
  return sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
}

void program(Test &t) {
  for (int i = 0; i < 48; ++i) {
    u64 a = t.wide() >> i % 3 * 24, b = i64(t.wide()) >> i % 4 * 16;
    checked<i8>(t, a, b);
    checked<u16>(t, a, b);
    checked<i32>(t, a, b);
    checked<u32>(t, a, b);
    checked<i64>(t, a, b);
    checked<u64>(t, a, b);
    t.put(clamped_sum(a, b));
  }
}
