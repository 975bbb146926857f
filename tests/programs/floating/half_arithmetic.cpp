// Each operation rounds to half. Denormals work.
NOINLINE half dot(const half *a, const half *b, u32 count) {
  half sum = 0;
  for (u32 i = 0; i < count; ++i)
    sum += a[i] * b[i];
  return sum;
}

void program(Test &t) {
  half a[33], b[33];
  for (int i = 0; i < 33; ++i) {
    half x = a[i] = t.f16(), y = b[i] = t.f16();
    t.put(x + y);
    t.put(x - y);
    t.put(x * y);
    t.put(x / y);
    t.put(-x);
    t.put(x * y + x);
    t.put(x * half(0x1p-14f) * y);
    t.put(x * 0.1f);
    t.put(double(x));
    t.put(half(t.f32()));
    t.put(float(bits<half>(u16(t.word() & 0x83ff))));
    t.put(half(i16(t.word())));
    t.put(i32(x * half(1000)));
    t.put(x < y ? x : half(2));
  }
  for (u32 start = 0; start < 4; ++start)
    t.put(dot(a + start, b + 1, 29));
  t.put_bytes(a, sizeof a);
}
