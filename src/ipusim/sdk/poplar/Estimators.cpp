// Estimators must link, but none is ever called.
#include <ipusim/poplar/graph.hpp>

#include "Text.hpp"

namespace poplar {
namespace {

[[noreturn]] void refuseEstimates() {
  core::unsupported("estimates of cycles: it counts them, so profile a run");
}

} // namespace

std::string layout::to_string(Vector layout) {
  static const char *const names[] = {"NotAVector",  "Span",        "ShortSpan",   "OnePtr",
                                      "ScaledPtr32", "ScaledPtr64", "ScaledPtr128"};
  return names[static_cast<int>(layout)];
}

std::string layout::to_string(VectorList layout) {
  static const char *const names[] = {"NotAVector",   "OnePtr", "ScaledPtr32",   "ScaledPtr64",
                                      "ScaledPtr128", "DeltaN", "DeltaNElements"};
  return names[static_cast<int>(layout)];
}

std::ostream &layout::operator<<(std::ostream &out, Vector layout) { return out << to_string(layout); }
std::ostream &layout::operator<<(std::ostream &out, VectorList layout) { return out << to_string(layout); }

unsigned FieldData::rank() const { refuseEstimates(); }
std::size_t FieldData::size() const { refuseEstimates(); }
std::size_t FieldData::getSizeAtIndex(std::size_t /*index*/) const { refuseEstimates(); }
FieldData FieldData::operator[](std::size_t /*index*/) const { refuseEstimates(); }
std::string FieldData::name() const { refuseEstimates(); }
layout::Vector FieldData::getProfilerVectorLayout(std::size_t /*level*/) const { refuseEstimates(); }
layout::VectorList FieldData::getProfilerVectorListLayout() const { refuseEstimates(); }
FieldData VertexIntrospector::getFieldInfo(const std::string & /*name*/) const { refuseEstimates(); }
ComputeSet VertexIntrospector::getComputeSet() const { refuseEstimates(); }
VertexPerfEstimate Graph::getPerfEstimate(const VertexRef & /*vertex*/) const { refuseEstimates(); }

} // namespace poplar
