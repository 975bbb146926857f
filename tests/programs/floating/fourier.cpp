// An in-place FFT and an escape-time loop: whole kernels in which one wrong bit spreads.
struct Complex {
  float re, im;
  Complex operator+(Complex o) const { return {re + o.re, im + o.im}; }
  Complex operator-(Complex o) const { return {re - o.re, im - o.im}; }
  Complex operator*(Complex o) const { return {re * o.re - im * o.im, re * o.im + im * o.re}; }
};

NOINLINE void transform(Complex *x, u32 size) {
  Complex root = {-1, 0};
  for (u32 span = 1; span < size; span *= 2) {
    Complex twiddle = {1, 0};
    for (u32 k = 0; k < span; ++k, twiddle = twiddle * root)
      for (u32 i = k; i < size; i += 2 * span) {
        Complex odd = x[i + span] * twiddle;
        x[i + span] = x[i] - odd;
        x[i] = x[i] + odd;
      }
    root = {__builtin_sqrtf((1 + root.re) / 2), -__builtin_sqrtf((1 - root.re) / 2)};
  }
}

void program(Test &t) {
  Complex x[64];
  for (u32 i = 0; i < 64; ++i)
    x[__builtin_bitreverse8(i) >> 2] = {t.f32(), t.f32()};
  transform(x, 64);
  for (Complex c : x) {
    t.put(c.re);
    t.put(c.im);
    Complex z = {0, 0}, offset = {c.re / 512, c.im / 512};
    int steps = 0;
    while (z.re * z.re + z.im * z.im < 4 && ++steps < 50)
      z = z * z + offset;
    t.put(steps);
  }
}
