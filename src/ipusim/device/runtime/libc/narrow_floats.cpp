// Conversions for `quarter` and `IeeeHalf`, in software so that they work on either chip.
#include "real.hpp"

namespace {

// |x| * 2^-scale as exponent and fraction fields, rounded to nearest even. The exponent field has no limit.
u32 narrow_size(float x, int fraction, int bias, int scale) {
  if (is_zero(x)) return 0;
  Parts<float> parts(x);
  int field = parts.binade() - scale + bias, surplus = FRACTION<float> - fraction;
  if (field < 1) surplus += 1 - field, field = 1;
  if (surplus > 25) return 0;
  u32 rounded = (parts.mantissa + (1u << (surplus - 1)) - 1 + (parts.mantissa >> surplus & 1)) >> surplus;
  return ((field - 1) << fraction) + rounded;
}

// Both 8-bit formats lack infinities, and use the pattern of -0 for NaN.
constexpr u32 QUARTER_NAN = 0x80, QUARTER_MAX = 0x7f;
int quarter_fraction(int is_143) { return is_143 ? 3 : 2; }
int quarter_bias(int is_143) { return is_143 ? 8 : 16; }

}  // namespace

extern "C" {

float __ipusim_quarter_to_float(unsigned byte, int is_143, int scale) {
  if (byte == QUARTER_NAN) return NOT_A_NUMBER<float>;
  int fraction = quarter_fraction(is_143), field = (byte & QUARTER_MAX) >> fraction;
  if (field == 0) field = 1;
  int mantissa = (byte & QUARTER_MAX) - ((field - 1) << fraction);
  return (byte >> 7 ? -mantissa : mantissa) * power_of_two<float>(field - quarter_bias(is_143) - fraction + scale);
}

unsigned __ipusim_float_to_quarter(float x, int is_143, int scale, int nan_on_overflow) {
  if (!is_finite(x)) return QUARTER_NAN;
  u32 size = narrow_size(x, quarter_fraction(is_143), quarter_bias(is_143), scale);
  if (size > QUARTER_MAX && nan_on_overflow) return QUARTER_NAN;
  return size ? sign_bit(x) >> 24 | (size > QUARTER_MAX ? QUARTER_MAX : size) : 0;
}

unsigned __ipusim_float_to_ieee_half(float x) {
  u32 size = narrow_size(x, 10, 15, 0);
  return sign_bit(x) >> 16 | (is_nan(x) ? 0x7e00 : size > 0x7c00 ? 0x7c00 : size);
}

}
