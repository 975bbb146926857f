// The vertices of hosts.cpp.
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>
#include <print.h>

using namespace poplar;

struct Count : Vertex {
  InOut<int> n;
  Output<bool> isBelow;
  int limit;
  void compute() { *isBelow = ++*n < limit; }
};

struct Fields : Vertex {
  Vector<Input<Vector<int>>> rows;
  Vector<Input<float>> scalars;
  Input<VectorList<unsigned short, VectorListLayout::DELTANELEMENTS>> lists;
  Vector<unsigned> plain;
  Input<half> given;
  short pair[2];
  unsigned neverSet;
  Output<Vector<float>> sums;

  void compute() {
    for (float &sum : sums)
      sum = 0;
    for (unsigned row = 0; row < rows.size(); ++row)
      for (int value : rows[row])
        sums[0] += value * (row + 1);
    for (unsigned index = 0; index < scalars.size(); ++index)
      sums[1] += *scalars[index] * (index + 1);
    for (unsigned row = 0; row < lists.size(); ++row)
      for (unsigned index = 0; index < lists[row].size(); ++index)
        sums[2] += lists[row][index] * (row + 1);
    for (unsigned value : plain)
      sums[3] = 10 * sums[3] + value;
    sums[4] = float(*given);
    sums[5] = pair[0] - pair[1] + int(neverSet);
  }
};

struct Pick : Vertex {
  Input<Vector<int>> from;
  Input<int> index;
  Output<int> picked;
  void compute() {
    printf("picking %d\n", *index);
    *picked = from[*index];
  }
};

struct Divide : Vertex {
  InOut<float> x;
  void compute() { *x = 1 / *x; }
};

struct Spin : Vertex {
  void compute() {
    printf("spinning\n");
    for (;;)
      asm volatile("");
  }
};

// It reaches past its field, into the rest of the variable.
class [[poplar::constraint("elem(*first) != elem(*second)")]] Second : public Vertex {
public:
  Input<Vector<int, VectorLayout::ONE_PTR>> first;
  Output<Vector<int, VectorLayout::ONE_PTR>> second;
  void compute() { second[0] = first[1]; }
};
