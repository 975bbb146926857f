// The variables of a graph and their tiles, and the tensors that are views of them.
#pragma once

#include <deque>
#include <map>

#include <ipusim/poplar/tensor.hpp>

#include "View.hpp"

namespace poplar::core {

constexpr int noTile = -1;

// The numbers from `begin` up to `end`.
struct Stretch {
  Index begin;
  Index end;

  Index size() const { return end - begin; }
};

struct Variable {
  std::string name;
  Type type;
  std::vector<std::size_t> shape;
  Stretch elements{};
  bool isConstant = false;
  std::string bytes;   // Of a constant: all elements, or the one that they all equal.
  Strip metadata = {}; // Of quarters.
};

class Variables {
public:
  // One unused number parts two variables, so that a run of consecutive numbers stays within one.
  Variable &add(std::string name, const Type &type, ArrayRef<std::size_t> shape);
  unsigned idOf(Index element) const;
  const Variable &holding(Index element) const { return all[idOf(element)]; }

  void map(Stretch elements, int tile);
  void map(const View &view, int tile);
  // Calls `use(count, tile)` for each part of the run in turn.
  template <class Use> void forEachTile(const Run &run, const Use &use) const {
    for (Index done = 0; done < run.length;) {
      const auto next = tiles.upper_bound(run.at(done));
      const auto [begin, tile] = *std::prev(next);
      const Index count = run.countWithin(done, begin, next == tiles.end() ? INT64_MAX : next->first);
      use(count, tile);
      done += count;
    }
  }

  std::deque<Variable> all;
  // From each of these numbers up to the next, elements are on that tile of the top-level graph.
  std::map<Index, int> tiles{{0, noTile}};

private:
  std::vector<Index> bases;
};

struct TensorData {
  std::shared_ptr<const Variables> variables;
  Type type;
  View view;
  Tensor metadata; // Valid for quarters that have some.
};

// Another view, with all else as the model has it.
inline Tensor tensorLike(const TensorData &model, View view) {
  return Tensor(std::make_shared<const TensorData>(
      TensorData{model.variables, model.type, std::move(view), model.metadata}));
}

inline Strip stripOf(const Tensor &tensor) { return tensor.getImpl().view.flat(); }

// Such as "float tensor 'x' of shape {2, 3}".
std::string describe(const Tensor &tensor);

} // namespace poplar::core
