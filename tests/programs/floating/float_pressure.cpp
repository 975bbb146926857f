// More live values than the eight floating-point registers, of mixed sizes, in loops and across calls.
NOINLINE void multiply(const float (&a)[4][8], const float (&b)[8][4], float (&c)[4][4]) {
  float sums[4][4] = {};
  for (int k = 0; k < 8; ++k) {
#pragma unroll
    for (int i = 0; i < 16; ++i)
      sums[i / 4][i % 4] += a[i / 4][k] * b[k][i % 4];
  }
  __builtin_memcpy(c, sums, sizeof c);
}

void program(Test &t) {
  float a[4][8], b[8][4], c[4][4];
  for (int i = 0; i < 32; ++i)
    a[i / 8][i % 8] = t.f32(), b[i / 4][i % 4] = t.f32();
  multiply(a, b, c);
  for (auto &row : c)
    for (float x : row)
      t.put(x);

  float2 p = {t.f32(), t.f32()}, q = {t.f32(), t.f32()}, r = p + q, s = p - q;
  half4 h = {t.f16(), t.f16(), t.f16(), t.f16()};
  float x = t.f32(), y = t.f32(), z = t.f32();
  half k = t.f16();
  for (int i = 0; i < 10; ++i) {
    float2 old = p;
    p = q * 0.5f + x, q = r - y, r = s * 0.25f + z, s = old;
    h = __builtin_shufflevector(h, h, 1, 2, 3, 0) * half(0.5f) + k;
    x = tame(y + p[1]), y = tame(z * q[0]), z = tame(x - h[2]);
    if (i % 3 == 0)
      k = t.f16();
  }
  t.put_lanes(p + q + r + s);
  t.put_lanes(h);
  t.put(x + y + z);
}
