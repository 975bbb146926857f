#include "Variables.hpp"

#include <ipusim/poplar/graph.hpp>

#include "Stretches.hpp"
#include "Text.hpp"
#include "Types.hpp"

namespace poplar::core {

std::size_t product(ArrayRef<std::size_t> shape) {
  constexpr std::size_t mostElements = std::size_t{1} << 48; // Leaves room to multiply strides.
  std::size_t count = 1, bound = 1;
  for (const std::size_t length : shape) {
    if (__builtin_mul_overflow(bound, std::max<std::size_t>(length, 1), &bound) || bound > mostElements)
      fail<tensor_creation_error>("the shape ", braced(shape), " has more than 2^48 elements");
    count *= length;
  }
  return count;
}

Variable &Variables::add(std::string name, const Type &type, ArrayRef<std::size_t> shape) {
  factsOf(type);
  const Index base = all.empty() ? 0 : all.back().elements.end + 1;
  const Stretch elements{base, base + static_cast<Index>(product(shape))};
  if (name.empty())
    name = "variable" + std::to_string(all.size());
  bases.push_back(base);
  return all.emplace_back(Variable{std::move(name), type, shape.cloneAsVector(), elements, false, {}, {}});
}

unsigned Variables::idOf(Index element) const {
  return std::upper_bound(bases.begin(), bases.end(), element) - bases.begin() - 1;
}

void Variables::map(Stretch elements, int tile) {
  if (elements.size() == 0)
    return;
  auto after = tiles.upper_bound(elements.end);
  const int following = std::prev(after)->second;
  while (after != tiles.begin() && std::prev(after)->first >= elements.begin)
    tiles.erase(std::prev(after));
  if (after == tiles.begin() || std::prev(after)->second != tile)
    tiles.emplace_hint(after, elements.begin, tile);
  if (following != tile)
    tiles.emplace_hint(after, elements.end, following);
}

void Variables::map(const View &view, int tile) {
  for (const Stretch &elements : distinctElements(view))
    map(elements, tile);
}

std::string describe(const Tensor &tensor) {
  const std::string name = tensor.numElements() ? inQuotes(tensor.getDebugStr()) + " " : "";
  return text(tensor.elementType(), " tensor ", name, "of shape ", braced(tensor.shape()));
}

} // namespace poplar::core
