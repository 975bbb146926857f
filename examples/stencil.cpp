// One step of heat diffusion on a strip of rows. The plate's left and right edges are held at zero.
#include <poplar/Vertex.hpp>

using namespace poplar;

class Diffuse : public MultiVertex {
public:
  Input<Vector<float>> above, strip, below; // `above` and `below` are the halo: one row each.
  Output<Vector<float>> next;
  float rate;

  void compute(unsigned worker) {
    const unsigned width = above.size();
    for (unsigned row = 0; row < strip.size(); row += width) {
      const float *here = &strip[row];
      const float *north = row ? here - width : &above[0];
      const float *south = row + width < strip.size() ? here + width : &below[0];
      for (unsigned i = worker; i < width; i += numWorkers()) {
        const float west = i ? here[i - 1] : 0.0f, east = i + 1 < width ? here[i + 1] : 0.0f;
        next[row + i] = here[i] + rate * (north[i] + south[i] + west + east - 4.0f * here[i]);
      }
    }
  }
};
