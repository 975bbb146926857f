// Text to numbers.
#include "real.hpp"

extern "C" int isspace(int), tolower(int), strncasecmp(const char *, const char *, __SIZE_TYPE__);

namespace {

constexpr int EINVAL = 22, ERANGE = 34;
int error_number;

// 36 for what is a digit in no base.
u32 digit_value(char c) {
  u32 digit = c - '0', letter = tolower(c) - 'a';
  return digit < 10 ? digit : letter < 26 ? letter + 10 : 36;
}

// Returns whether the sign was a minus.
bool skip_sign(const char *&text) { return *text == '+' || *text == '-' ? *text++ == '-' : false; }

bool skip_space_and_sign(const char *&text) {
  while (isspace(*text)) ++text;
  return skip_sign(text);
}

bool has_hex_prefix(const char *text) { return text[0] == '0' && tolower(text[1]) == 'x'; }

template <typename Unsigned> Unsigned parse_integer(const char *start, const char **end, u32 base, bool is_signed) {
  if (end) *end = start;
  if (base == 1 || base > 36) return error_number = EINVAL, 0;
  const char *text = start;
  bool negative = skip_space_and_sign(text);
  if ((base == 0 || base == 16) && has_hex_prefix(text) && digit_value(text[2]) < 16) text += 2, base = 16;
  if (base == 0) base = *text == '0' ? 8 : 10;
  if (digit_value(*text) >= base) return 0;

  Unsigned value = 0, limit = is_signed ? Unsigned(-1) / 2 + negative : Unsigned(-1), safe = limit / base;
  bool overflow = false;
  for (u32 digit; (digit = digit_value(*text)) < base; ++text) {
    overflow |= value > safe || digit > limit - value * base;
    value = value * base + digit;
  }
  if (end) *end = text;
  if (overflow) return error_number = ERANGE, limit;
  return negative ? -value : value;
}

// digits * 10^exponent, in wide arithmetic kept near 1 so that nothing overflows on the way.
double times_power_of_ten(u64 digits, int exponent) {
  Wide<double> value = wide_sum(double(digits >> 32 << 32), double(u32(digits)));
  // 10 = 8 * 1.25 and 0.1 = 0.8 / 8.
  Wide<double> factor = exponent < 0 ? Wide<double>{0.8, -4.4408920985006264e-17} : Wide<double>{1.25, 0};
  for (u32 rest = exponent < 0 ? -exponent : exponent; rest; rest >>= 1) {
    if (rest & 1) value = wide_product(value, factor);
    factor = wide_product(factor, factor);
    factor = wide_sum(factor.high, factor.low);
  }
  return real::ldexp(value.high + value.low, 3 * exponent);
}

// Adds "e-12" or the like to `exponent`.
void parse_exponent(const char *&text, char marker, int &exponent) {
  if (tolower(*text) != marker) return;
  const char *next = text + 1;
  bool negative = skip_sign(next);
  int size = 0;
  for (; digit_value(*next) < 10; text = ++next)
    if (size < 100000) size = 10 * size + digit_value(*next);
  exponent += negative ? -size : size;
}

bool skip_word(const char *&text, const char *word, int length) {
  return strncasecmp(text, word, length) == 0 && (text += length);
}

// Leaves `text` alone if no number stands there.
double parse_magnitude(const char *&text) {
  if (skip_word(text, "infinity", 8) || skip_word(text, "inf", 3)) return INFINITE<double>;
  if (skip_word(text, "nan", 3)) return NOT_A_NUMBER<double>;
  bool hex = has_hex_prefix(text) && digit_value(text[text[2] == '.' ? 3 : 2]) < 16;
  u32 base = hex ? 16 : 10;
  if (!hex && digit_value(text[*text == '.']) >= 10) return 0;

  u64 digits = 0;
  int exponent = 0;
  bool after_point = false, inexact = false;
  for (text += hex ? 2 : 0; digit_value(*text) < base || (*text == '.' && !after_point); ++text) {
    if (*text == '.') {
      after_point = true;
    } else if (digits >> (hex ? 59 : 60)) {
      inexact |= *text != '0';
      exponent += !after_point;
    } else {
      digits = digits * base + digit_value(*text);
      exponent -= after_point;
    }
  }
  if (hex) exponent *= 4;
  parse_exponent(text, hex ? 'p' : 'e', exponent);
  if (!digits) return 0;
  double value = hex ? compose<double>(0, digits | inexact, exponent)
                     : times_power_of_ten(digits, exponent > 400 ? 400 : exponent < -400 ? -400 : exponent);
  if (is_zero(value) || is_infinite(value)) error_number = ERANGE;
  return value;
}

double parse_real(const char *start, const char **end) {
  const char *first = start;
  bool negative = skip_space_and_sign(first);
  const char *text = first;
  double value = parse_magnitude(text);
  if (end) *end = text == first ? start : text;
  return negative && text != first ? -value : value;
}

}  // namespace

extern "C" {

int *__errno_location() { return &error_number; }

long strtol(const char *text, const char **end, int base) { return parse_integer<u32>(text, end, base, true); }
u32 strtoul(const char *text, const char **end, int base) { return parse_integer<u32>(text, end, base, false); }
u64 strtoll(const char *text, const char **end, int base) { return parse_integer<u64>(text, end, base, true); }
u64 strtoull(const char *text, const char **end, int base) { return parse_integer<u64>(text, end, base, false); }
u64 strtoimax(const char *text, const char **end, int base) { return strtoll(text, end, base); }
u64 strtoumax(const char *text, const char **end, int base) { return strtoull(text, end, base); }
int atoi(const char *text) { return strtol(text, nullptr, 10); }
long atol(const char *text) { return strtol(text, nullptr, 10); }
u64 atoll(const char *text) { return strtoll(text, nullptr, 10); }

float strtof(const char *text, const char **end) { return float(parse_real(text, end)); }
double strtod(const char *text, const char **end) { return parse_real(text, end); }
double strtold(const char *text, const char **end) { return parse_real(text, end); }
double atof(const char *text) { return parse_real(text, nullptr); }

}
