// erf and erfc.
#include "real.hpp"

namespace {

constexpr double TWO_OVER_ROOT_PI = 1.12837916709551257390;

// erf(x) for |x| < 1.
template <typename T> T near_zero(T x) {
  static constexpr Series<T, by_precision<T>(10, 18)> series(
      [](int n) { return TWO_OVER_ROOT_PI * alternating(n) / (factorial(n) * (2 * n + 1)); });
  return x * series.sum(x * x);
}

constexpr double constant_exp(double x) {
  double total = 0, term = 1;
  for (int n = 1; n < 200; ++n) total += term, term *= x / n;
  return total;
}

// erfc(x) for x >= 1: the trapezoid rule on (2x / pi) e^(-x^2) times the integral of e^(-t^2) / (t^2 + x^2),
// less the effect of the pole (Chiarella and Reichel's method). Its error is about e^(-(pi / step)^2).
template <typename T> T far_tail(T x) {
  constexpr double step = by_precision<T>(0.75, 0.5);
  constexpr int points = by_precision<T>(6, 13);
  static constexpr Series<T, points> weights(
      [](int n) { return (n ? 2 : 1) * step / PI / constant_exp(n * n * step * step); });
  static constexpr Series<T, points> squares([](int n) { return n * n * step * step; });
  if (!below(x, 28)) return is_nan(x) ? x : T(0);

  Wide<T> square = wide_product(x, x);
  T total = 0;
  for (int n = points - 1; n >= 0; --n) total += weights.coefficients[n] / (squares.coefficients[n] + square.high);
  T result = x * total * (1 - square.low) * real::exp(-square.high);
  return below(x, PI / step) ? result - 2 / (real::exp(T(2 * PI / step) * x) - 1) : result;
}

template <typename T> T error(T x) { return below(x, 1) ? near_zero(x) : with_sign(1 - far_tail(magnitude(x)), x); }

template <typename T> T complement(T x) {
  if (below(x, 1)) return 1 - near_zero(x);
  T tail = far_tail(magnitude(x));
  return is_negative(x) ? 2 - tail : tail;
}

}  // namespace

EXPORT(T, erf, (T x), error(x))
EXPORT(T, erfc, (T x), complement(x))
