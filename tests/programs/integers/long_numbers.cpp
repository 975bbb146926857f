// Carries and high halves of products.
NOINLINE void multiply(const u32 (&a)[6], const u32 (&b)[6], u32 (&product)[12]) {
  for (u32 &limb : product)
    limb = 0;
  for (int i = 0; i < 6; ++i) {
    u64 carry = 0;
    for (int j = 0; j < 6; ++j) {
      carry += u64(a[i]) * b[j] + product[i + j];
      product[i + j] = carry;
      carry >>= 32;
    }
    product[i + 6] = carry;
  }
}

NOINLINE u32 power(u64 base, u32 exponent, u32 modulus) {
  u64 result = 1;
  for (base %= modulus; exponent; exponent >>= 1, base = base * base % modulus)
    if (exponent & 1)
      result = result * base % modulus;
  return result;
}

void program(Test &t) {
  for (int i = 0; i < 6; ++i) {
    u32 a[6], b[6], product[12];
    for (int j = 0; j < 6; ++j)
      a[j] = t.word(), b[j] = t.word();
    multiply(a, b, product);
    for (u32 limb : product)
      t.put(limb);
    for (int j = 0; j < 6; ++j)
      t.put(i32(i64(i32(a[j])) * i32(b[j]) >> 32));
    t.put(power(t.wide(), a[0], b[0] | 1));
  }
}
