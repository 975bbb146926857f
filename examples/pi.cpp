// Pi as the integral of 4 / (1 + x^2) from 0 to 1, by the midpoint rule.
#include <poplar/Vertex.hpp>

using namespace poplar;

// Each worker sums its own run of intervals into its own word, so the six need no lock.
class Integrate : public MultiVertex {
public:
  Output<Vector<float>> areas;
  unsigned first, intervalsPerWorker;
  float width;

  void compute(unsigned worker) {
    const unsigned start = first + worker * intervalsPerWorker;
    float sum = 0;
    for (unsigned i = start; i < start + intervalsPerWorker; ++i) {
      const float x = (float(i) + 0.5f) * width;
      sum += 4.0f / (1.0f + x * x);
    }
    areas[worker] = sum * width;
  }
};

// Kahan's summation: thousands of plain float additions would lose the last two digits.
class Sum : public Vertex {
public:
  Input<Vector<float>> terms;
  Output<float> total;

  void compute() {
    float sum = 0, lost = 0;
    for (float term : terms) {
      const float corrected = term - lost, next = sum + corrected;
      lost = (next - sum) - corrected;
      sum = next;
    }
    *total = sum;
  }
};
