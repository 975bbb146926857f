// Follows the codelet, which bilinear.py includes first.
extern "C" void blend(float *inputs, float *w, float *out, unsigned count) {
  BilinearMultipleVertex<float> vertex;
  vertex.inputs = {inputs}, vertex.w = {w}, vertex.out = {out, count};
  vertex.compute();
}
