// Variadic arguments of every slot size, at both alignments.
#include <cstdarg>

struct Triple {
  u32 a, b, c;
};

NOINLINE void report(Test &t, const char *kinds, va_list arguments) {
  for (; *kinds; ++kinds)
    switch (*kinds) {
    case 'i': t.put(va_arg(arguments, int)); break;
    case 'l': t.put(va_arg(arguments, u64)); break;
    case 'd': t.put(va_arg(arguments, double)); break;
    case 's': t.put(*va_arg(arguments, const char *)); break;
    default: t.put(va_arg(arguments, Triple).c);
    }
}

NOINLINE void twice(Test &t, const char *kinds, ...) {
  va_list arguments, copy;
  va_start(arguments, kinds);
  va_copy(copy, arguments);
  report(t, kinds, arguments);
  report(t, kinds, copy);
  va_end(copy);
  va_end(arguments);
}

NOINLINE u64 total(u32 count, ...) {
  va_list arguments;
  va_start(arguments, count);
  u64 sum = 0;
  while (count--)
    sum = sum * 3 + va_arg(arguments, u64);
  va_end(arguments);
  return sum;
}

void program(Test &t) {
  twice(t, "");
  twice(t, "iii", i8(t.word()), u16(t.word()), true);
  twice(t, "lildid", t.wide(), -5, t.wide(), t.f64(), t.word(), t.f32());
  twice(t, "std", "text", Triple{1, 2, t.word()}, 0.1);
  t.put(total(0));
  t.put(total(5, t.wide(), 1ull, t.wide(), ~0ull, t.wide()));
}
