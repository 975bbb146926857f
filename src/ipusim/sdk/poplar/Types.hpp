// What is known of each type of element.
#pragma once

#include <string>

#include <ipusim/poplar/types.hpp>

namespace poplar::core {

struct TypeFacts {
  const char *spelling; // In C++.
  const char *dtype;    // In NumPy. Types with one dtype hold the same bits.
  std::size_t size;
  long double lowest;
  long double highest;
};

const TypeFacts &factsOf(const Type &type); // Throws for a Type that was never given a value.
inline std::size_t sizeOf(const Type &type) { return factsOf(type).size; }
Type typeOfDtype(const std::string &dtype);

} // namespace poplar::core
