// What a view can tell of its elements without its graph.
#include <iostream>

#include <ipusim/poplar/conversions.hpp>

#include "Stretches.hpp"
#include "Text.hpp"
#include "Types.hpp"

namespace poplar {
namespace {

// In the view's order, and as long as can be.
std::vector<core::Stretch> stretchesInOrder(const Tensor &tensor) {
  std::vector<core::Stretch> found;
  for (const core::Run &run : core::stripOf(tensor).runs())
    core::forEachStretch(run, [&](core::Stretch elements) {
      if (!found.empty() && found.back().end == elements.begin)
        found.back().end = elements.end;
      else
        found.push_back(elements);
    });
  return found;
}

// Of a constant with one element.
const char *constantBytes(const Tensor &tensor) {
  if (!tensor.valid() || tensor.numElements() != 1)
    return nullptr;
  const core::Index element = core::firstElement(tensor.getImpl().view);
  const core::Variable &variable = tensor.getImpl().variables->holding(element);
  if (!variable.isConstant)
    return nullptr;
  const std::size_t offset = (element - variable.elements.begin) * core::sizeOf(variable.type);
  return variable.bytes.data() + offset % variable.bytes.size();
}

} // namespace

bool Tensor::isContiguous() const {
  const core::Strip strip = core::stripOf(*this);
  // Most views that are not show it at once.
  for (const core::Index length : {std::min<core::Index>(strip.run.length, 64), strip.run.length})
    if (const core::Runs runs = strip.part({0, length, 1}).runs();
        runs.size() > 1 || (length && runs[0].step != 1))
      return false;
  return true;
}

bool Tensor::containsAliases() const {
  const core::View distinct = getImpl().view.unordered();
  core::Index count = distinct.size();
  if (distinct.source && count == impl->view.size()) {
    count = 0;
    for (const core::Stretch &elements : core::distinctElements(distinct))
      count += elements.size();
  }
  return count < impl->view.size();
}

bool Tensor::containsConstant() const {
  const core::View view = getImpl().view.unordered();
  const auto isConstant = [&](const core::Run &run) {
    return impl->variables->holding(run.start).isConstant;
  };
  if (!view.source)
    return view.size() && isConstant({view.offset});
  const core::Runs runs = view.flat().runs();
  return std::any_of(runs.begin(), runs.end(), isConstant);
}

bool Tensor::intersectsWith(const Tensor &other) const {
  if (getImpl().variables != other.getImpl().variables)
    return false;
  const auto own = core::distinctElements(impl->view), theirs = core::distinctElements(other.impl->view);
  for (auto a = own.begin(), b = theirs.begin(); a != own.end() && b != theirs.end();
       a->end < b->end ? ++a : ++b)
    if (a->begin < b->end && b->begin < a->end)
      return true;
  return false;
}

std::vector<Interval> Tensor::getContiguousRegions() const {
  std::vector<Interval> regions;
  for (const core::Stretch &elements : stretchesInOrder(*this)) {
    const std::size_t begin = regions.empty() ? 0 : regions.back().end();
    regions.emplace_back(begin, begin + elements.size());
  }
  return regions;
}

std::vector<VariableInterval> Tensor::getVarRegions() const {
  std::vector<VariableInterval> regions;
  for (const core::Stretch &elements : stretchesInOrder(*this)) {
    const unsigned id = impl->variables->idOf(elements.begin);
    const core::Index base = impl->variables->all[id].elements.begin;
    regions.emplace_back(VariableRef(id), Interval(elements.begin - base, elements.end - base));
  }
  return regions;
}

bool Tensor::getConstantData(void *value, const TypeTraits &traits) const {
  const char *bytes = constantBytes(*this), *metadata = constantBytes(getMetadata());
  if (!bytes || (hasMetadata() && !metadata))
    return false;
  core::fromDevice(impl->type, QuarterMetadata(metadata ? *metadata : 0), bytes, traits, 1, value);
  return true;
}

std::string Tensor::getDebugStr() const {
  return numElements() ? impl->variables->holding(core::firstElement(impl->view)).name : "";
}

std::string Tensor::getVarStr() const { return getDebugStr(); }
std::string Tensor::shapeToString() const { return core::braced(shape()); }
std::ostream &Tensor::output(std::ostream &out) const {
  return out << (valid() ? core::describe(*this) : "invalid tensor");
}

std::ostream &Tensor::outputRegions(std::ostream &out) const {
  for (const VariableInterval &region : getVarRegions())
    out << impl->variables->all[region.var.id].name << region.interval << '\n';
  return out;
}

void Tensor::dump() const { output(std::cerr) << '\n'; }
void Tensor::dumpRegions() const { outputRegions(std::cerr); }
std::ostream &operator<<(std::ostream &out, const Tensor &tensor) { return tensor.output(out); }

bool Tensor::operator==(const Tensor &other) const {
  if (impl == other.impl || !impl || !other.impl)
    return impl == other.impl;
  if (impl->variables != other.impl->variables || impl->type != other.impl->type || shape() != other.shape())
    return false;
  if (numElements() && core::firstElement(impl->view) != core::firstElement(other.impl->view))
    return false;
  return core::stripOf(*this).runs() == core::stripOf(other).runs() ||
         getVarRegions() == other.getVarRegions();
}

} // namespace poplar
