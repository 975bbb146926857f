#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>
using namespace poplar;

template <class Base, class Out = float> struct Fields : Base {
  Input<Vector<float>> in;
  Output<Vector<Out>> out;
};

__attribute__((noinline)) float through_the_stack(float x, unsigned at) {
  volatile float local[50];
  local[at % 50] = x;
  return local[at % 50];
}

struct Scale : Fields<MultiVertex> {
  void compute(unsigned worker) {
    for (unsigned i = worker; i < out.size(); i += numWorkers())
      out[i] = in[i] * 3 + 1;  // </script><img src=x onerror="document.title='owned'"> é
  }
};

struct Calls : Fields<Vertex> {
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = in[i] > 4 ? through_the_stack(in[i], i) : 1 / in[i];
  }
};

struct Doubles : Fields<Vertex> {
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = in[i] * 0.1;
  }
};

struct Divides : Fields<Vertex, unsigned> {
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = in.size() * 1000000 / (i + 1);
  }
};

struct Bytes : Fields<Vertex, unsigned char> {
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = i;
  }
};

struct Supervises : Fields<SupervisorVertex, unsigned> {
  __attribute__((target("supervisor"))) void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = i * i;
  }
};
