// The functions of <cmath> that have one right answer.
#include <algorithm>
#include <cmath>

template <class Real> NOINLINE void exact(Test &t, Real x, Real y) {
  t.put(std::floor(x));
  t.put(std::ceil(x));
  t.put(std::trunc(x));
  t.put(std::round(x));
  t.put(std::nearbyint(x));
  t.put(std::fabs(x));
  t.put(std::sqrt(std::abs(x)));
  t.put(std::copysign(x, y));
  t.put(std::fmin(x, y));
  t.put(std::fmax(x, y));
  t.put(std::fmod(x, y));
  t.put(std::fma(x, y, -x * y));
  t.put(std::ldexp(x, 9));
  int exponent;
  t.put(std::frexp(x, &exponent));
  t.put(exponent);
  Real whole;
  t.put(std::modf(x, &whole));
  t.put(whole);
  t.put(std::signbit(x) + 2 * std::isnan(x) + 4 * std::isinf(x * Real(1e30f) * y) + 8 * std::isfinite(x));
}

void program(Test &t) {
  const float awkward[] = {0.5f, -0.5f, 1.5f, 2.5f, -2.5f, 0.49999997f, -0.0f, 8388607.5f, 8388609.0f, -3e9f};
  for (float x : awkward) {
    exact<float>(t, x, t.f32());
    exact<double>(t, x, t.f64());
  }
  float values[30];
  for (float &value : values) {
    exact(t, value = t.f32(), t.f32());
    exact(t, t.f64(), t.f64());
  }
  std::sort(values, values + 30);
  t.put_bytes(values, sizeof values);
}
