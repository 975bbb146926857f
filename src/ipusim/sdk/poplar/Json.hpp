// JSON, which options come in and which the child process speaks.
#pragma once

#include <ipusim/poplar/options.hpp>

namespace poplar::core {

using Json = ProfileValue;
using JsonList = ProfileValue::Vector;
using JsonMap = ProfileValue::Map;

Json parseJson(StringRef source); // Throws parse_error.
std::string jsonText(const Json &value);

template <class Items> Json jsonList(const Items &items) { return JsonList(items.begin(), items.end()); }

} // namespace poplar::core
