// Correct rounding, and no fusing of a product with a sum.
NOINLINE float horner(float x) { return ((0.3f * x - 1.7f) * x + 0.01f) * x - 12345.678f; }

void program(Test &t) {
  float sum = 0, lost = 0;
  for (int i = 0; i < 120; ++i) {
    float a = t.f32(), b = t.f32(), c = t.f32();
    t.put(a + b);
    t.put(a - b);
    t.put(a * b);
    t.put(a / b);
    t.put(a * b + c);
    t.put(-a * 0.0f);
    t.put(1 / a);
    t.put(a / 3);
    t.put(__builtin_sqrtf(__builtin_fabsf(c)));
    t.put(horner(a));
    float term = a - lost, next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  t.put(sum);
  t.put(lost);
}
