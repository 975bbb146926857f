// Views of variables. A view is cheap, never changes, and may be used from several threads.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "references.hpp"
#include "types.hpp"

namespace poplar {

namespace core {
struct TensorData;
} // namespace core

enum class UpsampleMethod { REPEAT };

struct VariableRef {
  unsigned id;

  explicit VariableRef(unsigned number = 0) : id(number) {}
  std::size_t hash() const { return id; }
  bool operator==(const VariableRef &other) const { return id == other.id; }
  bool operator!=(const VariableRef &other) const { return id != other.id; }
  bool operator<(const VariableRef &other) const { return id < other.id; }
};

struct VariableInterval {
  VariableRef var;
  Interval interval;

  VariableInterval() = default;
  VariableInterval(VariableRef variable, Interval elements) : var(variable), interval(elements) {}
  bool operator==(const VariableInterval &other) const {
    return var == other.var && interval == other.interval;
  }
  bool operator!=(const VariableInterval &other) const { return !(*this == other); }
  bool operator<(const VariableInterval &other) const {
    return var != other.var ? var < other.var : interval < other.interval;
  }
};

class Tensor {
public:
  Tensor() = default;
  explicit Tensor(std::shared_ptr<const core::TensorData> data) : impl(std::move(data)) {}
  const core::TensorData &getImpl() const; // Throws unless valid.
  const core::TensorData *getPtr() const { return impl.get(); }

  bool valid() const { return impl != nullptr; }
  Type elementType() const;
  std::vector<std::size_t> shape() const;
  std::size_t dim(unsigned dimension) const;
  unsigned rank() const;
  std::size_t numElements() const;
  bool hasMetadata() const;
  Tensor getMetadata() const; // Not valid unless the elements are quarters.

  Tensor operator[](std::size_t position) const;
  Tensor index(ArrayRef<std::size_t> positions) const;
  Tensor slice(std::size_t begin, std::size_t end, unsigned dimension = 0) const;
  Tensor slice(const Interval &interval, unsigned dimension = 0) const;
  Tensor slice(ArrayRef<std::size_t> begins, ArrayRef<std::size_t> ends) const;
  std::vector<Tensor> slices(ArrayRef<Interval> intervals, unsigned dimension = 0) const;
  std::vector<Tensor> slices(ArrayRef<unsigned> positions, unsigned dimension = 0) const;
  // One joined tensor for each list. It is not valid if the list reaches beyond the dimension.
  std::vector<Tensor> slices(const std::vector<std::vector<Interval>> &lists, unsigned dimension = 0) const;
  Tensor subSample(unsigned stride, unsigned dimension) const;
  Tensor reverse(unsigned dimension) const;
  Tensor broadcast(unsigned times, unsigned dimension) const;
  Tensor upsample(unsigned times, unsigned dimension, UpsampleMethod method) const;

  Tensor flatten() const;
  Tensor flatten(unsigned from, unsigned to) const;
  Tensor reshape(ArrayRef<std::size_t> shape) const;
  Tensor reshapePartial(unsigned from, unsigned to, ArrayRef<std::size_t> shape) const;
  Tensor expand(ArrayRef<std::size_t> positions) const;
  Tensor squeeze(ArrayRef<std::size_t> dimensions) const;
  Tensor transpose() const;
  Tensor dimShuffle(ArrayRef<unsigned> order) const;
  Tensor dimShufflePartial(ArrayRef<unsigned> from, ArrayRef<unsigned> to) const;
  Tensor dimRoll(unsigned from, unsigned to = 0) const { return dimShufflePartial({from}, {to}); }
  Tensor reinterpret(const Type &type) const;

  bool isContiguous() const;
  bool containsAliases() const;
  bool containsConstant() const;
  bool isParallelWriteable() const { return !containsConstant() && !containsAliases(); }
  bool intersectsWith(const Tensor &other) const;
  std::vector<Interval> getContiguousRegions() const;
  std::vector<VariableInterval> getVarRegions() const;
  template <class T> bool getConstantValue(T *value) const {
    return getConstantData(value, TypeTraits::make<T>());
  }

  std::string getDebugStr() const;
  std::string getVarStr() const;
  std::string shapeToString() const;
  std::ostream &output(std::ostream &out) const;
  std::ostream &outputRegions(std::ostream &out) const;
  void dump() const;
  void dumpRegions() const;

  bool operator==(const Tensor &other) const; // The same type, shape and elements.
  bool operator!=(const Tensor &other) const { return !(*this == other); }

private:
  bool getConstantData(void *value, const TypeTraits &traits) const;

  std::shared_ptr<const core::TensorData> impl;
};

Tensor concat(ArrayRef<Tensor> tensors, unsigned dimension = 0);
Tensor concat(const Tensor &first, const Tensor &second, unsigned dimension = 0);
Tensor append(const Tensor &tensor, const Tensor &item, unsigned dimension = 0);
std::ostream &operator<<(std::ostream &out, const Tensor &tensor);

} // namespace poplar

namespace std {
template <> struct hash<poplar::VariableRef> {
  size_t operator()(const poplar::VariableRef &variable) const { return variable.hash(); }
};
} // namespace std
