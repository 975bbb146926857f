// helpers.o.bin is what release 5aa3834 made of this file, with `ipusim cc -O2`.
#include <cstdarg>
#include <cstdio>

extern "C" {

float4 spread(float x) { return float4{x, 2 * x, 3 * x, 4 * x}; }
float4 (*chosen)(float) = spread;

double total(int count, ...) {
  va_list rest;
  va_start(rest, count);
  double sum = 0;
  while (count--) sum += va_arg(rest, double);
  return sum;
}

int count_up(int count, ...) {
  va_list rest;
  va_start(rest, count);
  int sum = 0;
  while (count--) sum += va_arg(rest, int);
  return sum;
}

void say_list(const char *format, va_list rest) { vprintf(format, rest); }

void say(const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  say_list(format, rest);
}
}
