// Options as pairs of strings, and the values of profiles.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "references.hpp"

namespace poplar {

class OptionFlags {
public:
  using OptionFlag = std::pair<const std::string, std::string>;
  using initializer_list = std::initializer_list<OptionFlag>;
  using iterator = std::map<std::string, std::string>::const_iterator;
  using const_iterator = iterator;

  OptionFlags() = default;
  OptionFlags(initializer_list list) { set(list); }
  OptionFlags &operator=(initializer_list list);

  void set(initializer_list list);
  void set(StringRef option, StringRef value);
  StringRef at(StringRef option) const;
  iterator find(StringRef option) const { return flags.find(option); }
  iterator begin() const { return flags.begin(); }
  iterator end() const { return flags.end(); }
  std::size_t size() const { return flags.size(); }
  bool empty() const { return flags.empty(); }
  void clear() { flags.clear(); }

  bool operator==(const OptionFlags &other) const { return flags == other.flags; }
  bool operator!=(const OptionFlags &other) const { return flags != other.flags; }
  bool operator<(const OptionFlags &other) const { return flags < other.flags; }

private:
  std::map<std::string, std::string> flags;
};

// Adds the members of a JSON object. A value that is no string is kept as its JSON text.
void readJSON(StringRef text, OptionFlags &flags);
void readJSON(std::istream &in, OptionFlags &flags);
std::ostream &operator<<(std::ostream &out, const OptionFlags &flags);

class ProfileValue {
public:
  enum class Type { BOOL_, STRING, NUMBER, VECTOR, MAP };
  using Boolean = bool;
  using Number = double;
  using String = std::string;
  using Vector = std::vector<ProfileValue>;
  using Map = std::map<std::string, ProfileValue>;

  ProfileValue() = default;
  ProfileValue(bool value) : kind(Type::BOOL_), number(value ? 1 : 0) {}
  template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
  ProfileValue(T value) : kind(Type::NUMBER), number(static_cast<double>(value)) {}
  ProfileValue(const char *value) : kind(Type::STRING), text(value) {}
  ProfileValue(String value) : kind(Type::STRING), text(std::move(value)) {}
  ProfileValue(Vector value);
  ProfileValue(Map value);

  Type type() const { return kind; }
  bool asBool() const;
  double asDouble() const;
  std::int64_t asInt() const { return static_cast<std::int64_t>(asDouble()); }
  std::uint64_t asUint() const { return static_cast<std::uint64_t>(asDouble()); }
  const String &asString() const;
  const Vector &asVector() const;
  const Map &asMap() const;
  std::size_t size() const { return kind == Type::VECTOR ? asVector().size() : asMap().size(); }
  const ProfileValue &operator[](StringRef key) const;
  const ProfileValue &operator[](std::size_t index) const;
  const ProfileValue *getOrNull(StringRef key) const;
  bool operator==(const ProfileValue &other) const;
  bool operator!=(const ProfileValue &other) const { return !(*this == other); }

private:
  void expect(Type wanted) const;

  Type kind = Type::NUMBER;
  double number = 0;
  String text;
  std::shared_ptr<const Vector> items;
  std::shared_ptr<const Map> members;
};

ProfileValue getAsProfileValue(const OptionFlags &flags);
void serializeToJSON(std::ostream &out, const ProfileValue &value, bool prettyPrint = false);
std::ostream &operator<<(std::ostream &out, const ProfileValue &value);

} // namespace poplar
