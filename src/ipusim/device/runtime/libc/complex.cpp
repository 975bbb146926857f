// What the compiler calls to multiply and divide complex numbers, keeping infinities infinite.
#include "real.hpp"

namespace {

template <typename T> struct Pair {
  T re, im;

  bool infinite() const { return is_infinite(re) || is_infinite(im); }
  bool finite() const { return is_finite(re) && is_finite(im); }
  bool undefined() const { return is_nan(re) && is_nan(im); }
  Pair operator*(Pair other) const { return {re * other.re - im * other.im, re * other.im + im * other.re}; }
  Pair operator*(T factor) const { return {re * factor, im * factor}; }
  Pair conjugate() const { return {re, -im}; }

  // A finite number that points the same way.
  Pair direction() const {
    if (infinite()) return {with_sign(T(is_infinite(re)), re), with_sign(T(is_infinite(im)), im)};
    return {is_nan(re) ? T(0) : re, is_nan(im) ? T(0) : im};
  }
};

template <typename T> Pair<T> multiply(Pair<T> x, Pair<T> y) {
  Pair<T> product = x * y;
  if (product.undefined() && (x.infinite() || y.infinite())) return x.direction() * y.direction() * INFINITE<T>;
  return product;
}

template <typename T> Pair<T> divide(Pair<T> x, Pair<T> y) {
  if (is_zero(y.re) && is_zero(y.im)) return x * with_sign(INFINITE<T>, y.re);
  if (y.infinite() && x.finite()) return x * y.direction().conjugate() * T(0);
  if (x.infinite() && y.finite()) return x.direction() * y.conjugate() * INFINITE<T>;
  // Scaled so that the divisor's square neither overflows nor vanishes.
  int scale = y.finite() ? -Parts<T>(size_bits(y.re) > size_bits(y.im) ? y.re : y.im).binade() : 0;
  y = {real::ldexp(y.re, scale), real::ldexp(y.im, scale)};
  Pair<T> product = x * y.conjugate();
  T norm = y.re * y.re + y.im * y.im;
  return {real::ldexp(product.re / norm, scale), real::ldexp(product.im / norm, scale)};
}

template <typename T> auto native(Pair<T> x) { return __builtin_complex(x.re, x.im); }

}  // namespace

EXPORT_AS(float, __mulsc3, _Complex float, (T a, T b, T c, T d), native(multiply<T>({a, b}, {c, d})))
EXPORT_AS(float, __divsc3, _Complex float, (T a, T b, T c, T d), native(divide<T>({a, b}, {c, d})))
EXPORT_AS(double, __muldc3, _Complex double, (T a, T b, T c, T d), native(multiply<T>({a, b}, {c, d})))
EXPORT_AS(double, __divdc3, _Complex double, (T a, T b, T c, T d), native(divide<T>({a, b}, {c, d})))
