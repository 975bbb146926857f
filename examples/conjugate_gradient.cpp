// The steps of conjugate gradients. Each tile holds one row of every vector, and tile 0 holds the scalars.
#include <poplar/Vertex.hpp>

using namespace poplar;

// q = A p, where A is the five-point Laplacian with zeros around the grid. Also this row's part of p . q.
class Multiply : public Vertex {
public:
  Input<Vector<float>> above, p, below;
  Output<Vector<float>> q;
  Output<float> part;

  void compute() {
    float sum = 0;
    for (unsigned i = 0; i < p.size(); ++i) {
      const float west = i ? p[i - 1] : 0.0f;
      const float east = i + 1 < p.size() ? p[i + 1] : 0.0f;
      q[i] = 4.0f * p[i] - (above[i] + below[i] + west + east);
      sum += p[i] * q[i];
    }
    *part = sum;
  }
};

// This row's part of r . r.
class SquaredNorm : public Vertex {
public:
  Input<Vector<float>> r;
  Output<float> part;

  void compute() {
    float sum = 0;
    for (float each : r)
      sum += each * each;
    *part = sum;
  }
};

// Move the solution along p, and the residual with it.
class Advance : public MultiVertex {
public:
  Input<float> alpha;
  Input<Vector<float>> p, q;
  InOut<Vector<float>> x, r;

  void compute(unsigned worker) {
    for (unsigned i = worker; i < x.size(); i += numWorkers()) {
      x[i] += *alpha * p[i];
      r[i] -= *alpha * q[i];
    }
  }
};

// The next direction.
class Turn : public MultiVertex {
public:
  Input<float> beta;
  Input<Vector<float>> r;
  InOut<Vector<float>> p;

  void compute(unsigned worker) {
    for (unsigned i = worker; i < p.size(); i += numWorkers())
      p[i] = r[i] + *beta * p[i];
  }
};

static float total(const Input<Vector<float>> &parts) {
  float sum = 0;
  for (float part : parts)
    sum += part;
  return sum;
}

// alpha = r . r / p . q
class StepLength : public Vertex {
public:
  Input<Vector<float>> parts;
  Input<float> norm;
  Output<float> alpha;
  InOut<unsigned> iterations;

  void compute() {
    *alpha = *norm / total(parts);
    *iterations += 1;
  }
};

// Compare the new r . r with the one before, which gives beta, and with the goal.
class Test : public Vertex {
public:
  Input<Vector<float>> parts;
  Input<unsigned> iterations;
  InOut<float> norm;
  Output<float> beta;
  Output<bool> unfinished;
  float goal;
  unsigned maxIterations;

  void compute() {
    const float newNorm = total(parts);
    *beta = *iterations ? newNorm / *norm : 0.0f;
    *norm = newNorm;
    *unfinished = newNorm > goal && *iterations < maxIterations;
  }
};
