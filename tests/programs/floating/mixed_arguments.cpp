// Arguments of both register files, overflowing to the stack, in pairs and permuted.
NOINLINE double gather(Test &t, half a, float2 b, u32 c, float d, half4 e, u64 f, half g, double h, float2 i, i8 j,
                       half2 k, float l) {
  t.put(a);
  t.put_lanes(b);
  t.put_lanes(e);
  t.put_lanes(i);
  t.put_lanes(k);
  t.put(f + c + j);
  t.put(d - l);
  t.put(g);
  return h * l;
}

NOINLINE float weigh(float a, float b, float c, float d, float e, float f, float g, float h) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}
NOINLINE float rotate(float a, float b, float c, float d, float e, float f, float g, float h) {
  return weigh(b, c, a, e, d, h, f, g);
}

struct Point {
  float x, y;
};
struct Sample {
  half level;
  u8 channel;
  float gain;
  double time;
};
NOINLINE Point turn(Point p) { return {-p.y, p.x}; }
NOINLINE Sample amplify(Sample s, Point p) { return {s.level * half(2), u8(s.channel + 1), s.gain * p.x, s.time + p.y}; }

void program(Test &t) {
  for (int i = 0; i < 4; ++i) {
    half h = t.f16(), k = t.f16();
    float x = t.f32(), y = t.f32();
    t.put(gather(t, h, float2{x, y}, t.word(), y, half4{h, k, k, -h}, t.wide(), k, t.f64(), float2{y, 1}, -i,
                 half2{k, h}, x));
    t.put(rotate(x, y, h, k, x * y, 1, -x, t.f32()));
    Sample s = amplify({h, u8(i), x, t.f64()}, turn({x, y}));
    t.put(s.level);
    t.put(s.channel);
    t.put(s.gain);
    t.put(s.time);
  }
}
