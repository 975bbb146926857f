// The gamma function, by Stirling's series. Float has too few digits for it, so all is done in double.
#include "real.hpp"

extern "C" double pow(double, double);

namespace {

constexpr double ROOT_TWO_PI = 2.50662827463100050242, LN_ROOT_TWO_PI = 0.91893853320467274178;
constexpr double SERIES_FROM = 10;

// What ln gamma(x) has beyond (x - 1/2) ln x - x + ln sqrt(2 pi).
double stirling_correction(double x) {
  static constexpr Series<double, 8> series([](int n) {
    constexpr double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                    5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
    return bernoulli[n] / ((2 * n + 2) * (2 * n + 1));
  });
  double inverse = 1 / x;
  return inverse * series.sum(inverse * inverse);
}

bool is_whole(double x) { return real::rint(x) == x; }

double sin_pi(double x) {
  double turns = real::rint(x), sine = real::sin(PI * (x - turns));
  return is_whole(turns / 2) ? sine : -sine;
}

// For x above -SERIES_FROM and away from the poles.
double direct_gamma(double x) {
  if (x > 172) return INFINITE<double>;

  double product = 1;
  if (is_whole(x)) {
    while (--x > 1) product *= x;
    return product;
  }
  int steps = 0;
  for (; x + steps < SERIES_FROM; ++steps) product *= x + steps;
  double shifted = x + steps, lost = x - (shifted - steps);
  // The power is taken in halves because it overflows before the result does.
  double root = pow(shifted, (shifted - 0.5) / 2);
  double small = stirling_correction(shifted) + lost * real::log(shifted - 0.5);
  return root * real::exp(-shifted) * ROOT_TWO_PI * real::exp(small) * root / product;
}

double gamma_function(double x) {
  if (is_nan(x)) return x;
  if (is_zero(x)) return with_sign(INFINITE<double>, x);
  if (is_negative(x) && is_whole(x)) return NOT_A_NUMBER<double>;
  return x < -SERIES_FROM ? -PI / (x * sin_pi(x)) / direct_gamma(-x) : direct_gamma(x);
}

double log_gamma(double x) {
  if (!is_finite(x)) return magnitude(x);
  if (below(x, 0x1p-60)) return -real::log(magnitude(x));
  if (is_negative(x) && is_whole(x)) return INFINITE<double>;
  if (below(x, SERIES_FROM)) return real::log(magnitude(direct_gamma(x)));
  double size = magnitude(x);
  double result = (size - 0.5) * (real::log(size) - 1) + (LN_ROOT_TWO_PI - 0.5) + stirling_correction(size);
  return is_negative(x) ? real::log(PI / magnitude(x * sin_pi(x))) - result : result;
}

}  // namespace

EXPORT(T, tgamma, (T x), T(gamma_function(x)))
EXPORT(T, lgamma, (T x), T(log_gamma(x)))
