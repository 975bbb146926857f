// Vectors in registers, in memory and as arguments.
template <class Vector, class Lane> NOINLINE Vector operate(Test &t, Vector a, Lane scale, Vector b) {
  t.put_lanes(a + b);
  t.put_lanes(a - b);
  t.put_lanes(a * b + a);
  t.put_lanes(a / b);
  t.put_lanes(a * scale);
  t.put_lanes(scale - b);
  t.put_lanes(-a);
  t.put_lanes(a < b);
  t.put_lanes(a != b);
  a[t.below(2)] = b[t.below(2)];
  return a > b ? a : b;
}

void program(Test &t) {
  half4 sums[3] = {};
  for (int i = 0; i < 9; ++i) {
    half4 h = {t.f16(), t.f16(), t.f16(), t.f16()}, reversed = __builtin_shufflevector(h, h, 3, 2, 1, 0);
    half2 low = {h[0], h[1]}, odd = __builtin_shufflevector(h, h, 3, 1);
    float2 f = {t.f32(), t.f32()}, g = __builtin_convertvector(odd, float2);
    t.put_lanes(operate(t, low, t.f16(), odd));
    t.put_lanes(sums[i % 3] += operate(t, h, t.f16(), reversed));
    t.put_lanes(operate(t, f, t.f32(), g));
    t.put_lanes(operate(t, __builtin_convertvector(h, float4), f[1], __builtin_shufflevector(f, g, 0, 2, 1, 3)));
    t.put_lanes(__builtin_convertvector(f, half2));
    t.put_lanes(__builtin_convertvector(f, int2));
    t.put_lanes(__builtin_convertvector(bits<short2>(t.word()), float2));
    t.put(bits<u64>(h));
    t.put_lanes(bits<float2>(bits<uint2>(f) & 0x7fffffffu));
  }
  t.put_bytes(sums, sizeof sums);
}
