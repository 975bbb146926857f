#include <cassert>
#include <cstdio>
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

template <typename T> struct AddTo : Vertex {
  Input<Vector<T>> in;
  Input<T> amount;
  Output<Vector<T>> out;
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = in[i] + *amount;
  }
};
template struct AddTo<unsigned char>;
template struct AddTo<short>;
template struct AddTo<int>;
template struct AddTo<float>;

struct Bump : Vertex {
  InOut<int> x;
  int by;
  bool compute() {
    *x += by;
    return *x != 0;
  }
};

struct SumRows : MultiVertex {
  Vector<Input<Vector<int>>> rows;
  Output<Vector<int>> sums;
  void compute(unsigned worker) {
    for (unsigned row = worker; row < rows.size(); row += numWorkers()) {
      sums[row] = 0;
      for (int value : rows[row])
        sums[row] += value;
    }
  }
};

struct NegateList : Vertex {
  InOut<VectorList<int, VectorListLayout::DELTANELEMENTS>> rows;
  void compute() {
    for (unsigned row = 0; row < rows.size(); ++row)
      for (unsigned i = 0; i < rows[row].size(); ++i)
        rows[row][i] = -rows[row][i];
  }
};

struct Spin : Vertex {
  Input<unsigned> passes;
  Output<unsigned> out, worker;
  void compute() {
    unsigned state = 1;
    for (unsigned i = 0; i < *passes; ++i)
      state = state * 1664525 + 1013904223;
    *out = state;
    *worker = __builtin_ipu_get(1) & 7;
  }
};

struct Random : Vertex {
  Output<unsigned> out;
  void compute() { *out = __builtin_ipu_urand32(); }
};

struct Say : Vertex {
  Input<int> number;
  void compute() {
    printf("got %d\n", *number);
    assert(*number >= 0); // The assertion.
  }
};

struct Peek : Vertex {
  Input<Vector<int>> table;
  Input<int> byte;
  Output<int> out;
  void compute() {
    *out = *reinterpret_cast<const volatile int *>(reinterpret_cast<const char *>(&table[0]) + *byte); // The load.
  }
};

struct Divide : Vertex {
  InOut<float> x;
  float by;
  void compute() { *x /= by; }
};

struct Types : Vertex {
  Input<bool> flag;
  Input<signed char> tiny;
  Input<unsigned long long> huge;
  InOut<Vector<half>> halves;
  Vector<unsigned short> plain;
  unsigned pair[2];
  Output<double> total;
  void compute() {
    halves[0] = halves[1];
    *total = double(*huge) + *flag + *tiny + plain[1] + pair[1];
  }
};

struct Recurse : Vertex {
  InOut<unsigned> n;
  static __attribute__((noinline)) unsigned depth(unsigned n) {
    volatile unsigned frame[8] = {1};
    return n ? depth(n - 1) + frame[0] : 0;
  }
  void compute() { *n = depth(*n); }
};

// These write down where their fields lie.
template <unsigned Alignment, bool Interleaved = false>
using Words = Input<Vector<unsigned, VectorLayout::SPAN, Alignment, Interleaved>>;

#define REPORTS(A, B)                                                                                        \
  Vertex {                                                                                                   \
    A a;                                                                                                     \
    B b;                                                                                                     \
    Output<Vector<unsigned>> report;                                                                         \
    void compute() {                                                                                         \
      report[0] = unsigned(&a[0]), report[1] = unsigned(&b[0]);                                              \
      report[2] = a[0] + b[0];                                                                               \
    }                                                                                                        \
  }

using Banked = Words<16, true>;
using Scaled = Input<Vector<unsigned, VectorLayout::SCALED_PTR32, 4>>;
struct Aligned : REPORTS(Words<4>, Words<64>);
struct Interleaved : REPORTS(Banked, Scaled);
struct [[poplar::constraint("elem(*a) != elem(*b)")]] Elements : REPORTS(Words<8>, Words<4>);
struct [[poplar::constraint("region(*a) != region(*b)")]] Regions : REPORTS(Words<4>, Words<8>);
struct [[poplar::constraint("region(*a) != region(*b)")]] Impossible : REPORTS(Banked, Banked);

struct Barrier : SupervisorVertex {
  __attribute__((target("supervisor"))) void compute() { asm volatile("sync 3"); }
};
struct Accumulate : Vertex {
  Input<Vector<int>> in;
  InOut<Vector<int>> total;
  void compute() {
    for (unsigned i = 0; i < total.size(); ++i)
      total[i] = total[i] * 3 % 1009 + in[i] % 1013;
  }
};
// It reads back what it has written, if its fields are the same memory.
struct Smear : Vertex {
  Input<Vector<int>> in;
  Output<Vector<int>> out;
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = in[i] + (i ? in[i - 1] : 0);
  }
};
struct FillFirst : Vertex {
  Output<Vector<int>> out;
  void compute() { out[0] = 1; }
};
