// What PopLibs throws.
#pragma once

#include <stdexcept>
#include <string>

namespace poputil {

struct poplibs_error : std::runtime_error {
  explicit poplibs_error(const std::string &message) : std::runtime_error(message) {}
  explicit poplibs_error(const char *message) : std::runtime_error(message) {}
  std::string type = "poplibs_error";
};

} // namespace poputil
