// Messages, put together from anything that a stream can print.
#pragma once

#include <sstream>
#include <string>

#include <ipusim/poplar/estimators.hpp>
#include <ipusim/poplar/exceptions.hpp>
#include <ipusim/poplar/references.hpp>

namespace poplar::core {

template <class... Parts> std::string text(const Parts &...parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

// Out of line and cold, so that a check costs its caller one comparison.
template <class Exception, class... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void fail(const Parts &...parts) {
  throw Exception(text(parts...));
}

// Such as {2, 3}.
template <class Items> std::string braced(const Items &items) {
  std::string joined;
  for (const auto &item : items)
    joined += text(joined.empty() ? "" : ", ", item);
  return "{" + joined + "}";
}

inline std::string inQuotes(StringRef name) { return "'" + name.cloneAsString() + "'"; }

// The end of a message about an unknown name: the nearest valid one, if there is any.
std::string suggestion(StringRef name, const std::vector<std::string> &valid);

} // namespace poplar::core
