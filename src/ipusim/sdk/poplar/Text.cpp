#include "Text.hpp"

#include <numeric>

namespace poplar {
namespace {

std::size_t editDistance(StringRef from, StringRef to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter != to[column - 1]);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

} // namespace

std::string core::suggestion(StringRef name, const std::vector<std::string> &valid) {
  const auto nearest = std::min_element(valid.begin(), valid.end(), [&](const auto &a, const auto &b) {
    return editDistance(name, a) < editDistance(name, b);
  });
  return nearest == valid.end() ? "" : "; did you mean " + inQuotes(*nearest) + "?";
}

void core::unsupported(const std::string &call) { fail<unsupported_error>("ipusim does not support ", call); }

std::string toString(RecoveryAction action) {
  static const char *const names[] = {"IPU_RESET", "LINK_RESET", "PARTITION_RESET", "POWER_CYCLE",
                                      "FULL_RESET"};
  return names[static_cast<int>(action)];
}

} // namespace poplar
