// What every test program sees. A program defines `void program(Test &t)`, draws its inputs from `t` and
// reports its results to `t`. It must mean the same on both sides, so it avoids `long`, the size of a pointer,
// float denormals and half overflow.
#pragma once

#ifdef __IPU__
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>
#else
#include "host.hpp"
#endif

#define NOINLINE __attribute__((noinline))

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

template <class To, class From> To bits(From value) { return __builtin_bit_cast(To, value); }

// Keep the sign and mantissa, and fold the exponent into a range that short expressions cannot leave.
inline half tame(half x) {
  u16 b = bits<u16>(x);
  return bits<half>(u16((b & 0x83ff) | (13 + (b >> 10 & 3)) << 10));
}
inline float tame(float x) {
  u32 b = bits<u32>(x);
  return bits<float>((b & 0x807fffff) | (119 + (b >> 23 & 15)) << 23);
}
inline double tame(double x) {
  u64 b = bits<u64>(x);
  return bits<double>((b & 0x800fffffffffffff) | (1015 + (b >> 52 & 15)) << 52);
}

// Division with its two undefined cases taken out.
template <class T> bool divides(T a, T b) {
  return b != 0 && !(T(-1) < 0 && b == T(-1) && a == T(1ull << (8 * sizeof(T) - 1)));
}
template <class T> T quotient(T a, T b) { return divides(a, b) ? T(a / b) : a; }
template <class T> T modulo(T a, T b) { return divides(a, b) ? T(a % b) : b; }

class Test {
public:
  Test(const u32 *inputs, u32 *results) : inputs(inputs), results(results) {}

  NOINLINE u32 word() { return inputs[drawn++ % INPUT_WORDS]; }
  NOINLINE u64 wide() {
    u64 low = word();
    return low | u64(word()) << 32;
  }
  u32 below(u32 limit) { return word() % limit; }
  NOINLINE half f16() { return tame(bits<half>(u16(word()))); }
  NOINLINE float f32() { return tame(bits<float>(word())); }
  NOINLINE double f64() { return tame(bits<double>(wide())); }
  NOINLINE void fill(void *data, u32 size) {
    for (u32 i = 0; i < size; ++i)
      static_cast<u8 *>(data)[i] = word() + i;
  }

  template <class T> void put(T value, u32 line = __builtin_LINE()) {
    record(u32(value), line);
    if constexpr (sizeof(T) == 8)
      record(u32(u64(value) >> 32), line);
  }
  void put(half value, u32 line = __builtin_LINE()) { put(bits<u16>(value), line); }
  void put(float value, u32 line = __builtin_LINE()) { put(bits<u32>(value), line); }
  void put(double value, u32 line = __builtin_LINE()) { put(bits<u64>(value), line); }
  template <class Vector> void put_lanes(Vector vector, u32 line = __builtin_LINE()) {
    for (u32 i = 0; i < sizeof(vector) / sizeof(vector[0]); ++i)
      put(vector[i], line);
  }
  NOINLINE void put_bytes(const void *data, u32 size, u32 line = __builtin_LINE()) {
    u32 hash = 2166136261;
    for (u32 i = 0; i < size; ++i)
      hash = (hash ^ static_cast<const u8 *>(data)[i]) * 16777619;
    record(hash, line);
  }

private:
  // Row 0 counts the results; each later row is a source line and a value.
  NOINLINE void record(u32 value, u32 line) {
    u32 row = ++results[0];
    if (row < RESULT_ROWS) {
      results[2 * row] = line;
      results[2 * row + 1] = value;
    }
  }

  const u32 *inputs;
  u32 *results;
  u32 drawn = 0;
};

#ifdef __IPU__
#define VERTEX(name, Base, attributes)                                                                       \
  struct name##_##Base : poplar::Base {                                                                      \
    poplar::Input<poplar::Vector<u32>> inputs;                                                               \
    poplar::InOut<poplar::Vector<u32>> results;                                                              \
    attributes bool compute() {                                                                              \
      Test test(&inputs[0], &results[0]);                                                                    \
      name##_program::program(test);                                                                         \
      return true;                                                                                           \
    }                                                                                                        \
  };
#define WORKER_ENTRY(name) VERTEX(name, Vertex, )
#define SUPERVISOR_ENTRY(name) VERTEX(name, SupervisorVertex, __attribute__((target("supervisor"))))
#else
#define WORKER_ENTRY(name)                                                                                   \
  extern "C" void run_##name(const u32 *inputs, u32 *results) {                                              \
    Test test(inputs, results);                                                                              \
    name##_program::program(test);                                                                           \
  }
#define SUPERVISOR_ENTRY(name)
#endif
