// Just enough of the vertex classes to compile a simple codelet for the host, as a peer.
#pragma once

namespace poplar {

enum class VectorLayout { SPAN, ONE_PTR };

template <typename T, VectorLayout = VectorLayout::SPAN> struct Vector {
  T *first;
  unsigned count;

  T &operator[](unsigned index) const { return first[index]; }
  unsigned size() const { return count; }
  T *begin() const { return first; }
  T *end() const { return first + count; }
};

template <typename T> using Input = T;
template <typename T> using Output = T;
struct Vertex {};

} // namespace poplar
