// What estimators of cycles are written against. We count cycles, so none is ever called.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "graph_elements.hpp"
#include "target.hpp"

namespace poplar {

namespace core {
[[noreturn]] void unsupported(const std::string &call);
} // namespace core

namespace layout {
enum class Vector { NotAVector, Span, ShortSpan, OnePtr, ScaledPtr32, ScaledPtr64, ScaledPtr128 };
enum class VectorList { NotAVector, OnePtr, ScaledPtr32, ScaledPtr64, ScaledPtr128, DeltaN, DeltaNElements };
std::string to_string(Vector layout);
std::string to_string(VectorList layout);
std::ostream &operator<<(std::ostream &out, Vector layout);
std::ostream &operator<<(std::ostream &out, VectorList layout);
} // namespace layout

struct VertexPerfEstimate {
  std::uint64_t cycles;
  std::uint64_t flops;
  VertexPerfEstimate(std::uint64_t cycleCount = 0, std::uint64_t flopCount = 0)
      : cycles(cycleCount), flops(flopCount) {}
};

class FieldData {
public:
  unsigned rank() const;
  std::size_t size() const;
  std::size_t getSizeAtIndex(std::size_t index) const;
  FieldData operator[](std::size_t index) const;
  std::string name() const;
  layout::Vector getProfilerVectorLayout(std::size_t level) const;
  layout::VectorList getProfilerVectorListLayout() const;
  template <class T> T getInitialValue(const Target & /*target*/) const { core::unsupported("FieldData"); }
  template <class T> std::vector<T> getInitialValues(const Target & /*target*/) const {
    core::unsupported("FieldData");
  }
};

class VertexIntrospector {
public:
  FieldData getFieldInfo(const std::string &name) const;
  ComputeSet getComputeSet() const;
};

using PerfEstimateFunc = std::function<VertexPerfEstimate(const VertexIntrospector &, const Target &)>;

} // namespace poplar
