#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>
#include <print.h>

using namespace poplar;

template <class T> struct Scale : Vertex {
  Input<Vector<T>> in;
  Input<T> factor;
  Output<Vector<T>> out;

  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = in[i] * *factor;
  }
};
template struct Scale<float>;
template struct Scale<half>;
template struct Scale<unsigned>;

struct Rows : Vertex {
  Vector<InOut<Vector<int>>> file;
  Output<Vector<float2>> pairs;
  bool negate;

  void compute() {
    for (auto &row : file)
      for (int &x : row)
        x = negate ? -x : x + 1;
  }
};

struct Talk : Vertex {
  bool compute() {
    printf("[bold]%d[/bold]\n", 7);
    return false;
  }
};

struct Load : Vertex {
  unsigned address;
  Output<unsigned> word;

  void compute() { *word = *reinterpret_cast<volatile unsigned *>(address); } // The faulting line.
};

struct Spin : Vertex {
  Input<unsigned> go;

  void compute() {
    while (*const_cast<volatile unsigned *>(&*go)) {
    }
  }
};
