// The name of an instance of a vertex template.
#pragma once

#include <ipusim/poplar.hpp>

namespace poputil {

// Programs specialise this for their own enumerations.
template <typename T> struct VertexTemplateToString {
  static std::string to_string(const T &value) { return std::to_string(value); }
};

namespace detail {
template <typename T> std::string spell(const T &value) {
  return VertexTemplateToString<T>::to_string(value);
}
inline std::string spell(bool value) { return value ? "true" : "false"; }
inline std::string spell(const char *text) { return text; }
inline std::string spell(const std::string &text) { return text; }
inline std::string spell(const poplar::StringRef &text) { return text; }
inline std::string spell(const poplar::Type &type) { return type.toString(); }
} // namespace detail

template <typename... Arguments>
std::string templateVertex(const std::string &name, Arguments &&...arguments) {
  const std::vector<std::string> words{detail::spell(arguments)...};
  std::string result = name;
  for (std::size_t i = 0; i < words.size(); ++i)
    result += (i == 0 ? "<" : ",") + words[i];
  return words.empty() ? result : result + ">";
}

} // namespace poputil
