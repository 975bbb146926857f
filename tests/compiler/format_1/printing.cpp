// printing.o.bin is what release 5aa3834 made of this file, with `ipusim cc -O2`.
#include <cstdarg>
#include <cstdio>
#include <poplar/Vertex.hpp>

extern "C" float4 spread(float), (*chosen)(float);
extern "C" double total(int count, ...);
extern "C" void say(const char *format, ...);

struct Printing : poplar::Vertex {
  float x;
  void compute() {
    char text[40];
    printf("%.2f %d %lld\n", x, 7, 1ll << 40);
    snprintf(text, sizeof text, "%d %.1f", 3, x);
    puts(text);
    say("%.1f %llx\n", total(2, x, 4.0) + spread(x)[3] + chosen(x)[1], 0x123456789ll);
  }
};

struct Supervising : poplar::SupervisorVertex {
  long long n;
  __attribute__((target("supervisor"))) void compute() { printf("%lld\n", n); }
};
