// OptionFlags and ProfileValue.
#include <istream>

#include "Json.hpp"
#include "Text.hpp"

namespace poplar {

OptionFlags &OptionFlags::operator=(initializer_list list) { return *this = OptionFlags(list); }

void OptionFlags::set(initializer_list list) {
  for (const auto &[option, value] : list)
    flags[option] = value;
}

void OptionFlags::set(StringRef option, StringRef value) { flags[option] = value; }

StringRef OptionFlags::at(StringRef option) const {
  const auto found = find(option);
  if (found == end())
    core::fail<std::out_of_range>("the option ", core::inQuotes(option), " is not set");
  return found->second;
}

void readJSON(StringRef text, OptionFlags &flags) {
  const core::Json parsed = core::parseJson(text);
  if (parsed.type() != core::Json::Type::MAP)
    throw parse_error(R"(options are a JSON object, such as {"debug.instrument": "true"})");
  for (const auto &[option, value] : parsed.asMap())
    flags.set(option, value.type() == core::Json::Type::STRING ? value.asString() : core::jsonText(value));
}

void readJSON(std::istream &in, OptionFlags &flags) {
  readJSON(std::string(std::istreambuf_iterator<char>(in), {}), flags);
}

std::ostream &operator<<(std::ostream &out, const OptionFlags &flags) {
  return out << getAsProfileValue(flags);
}

ProfileValue getAsProfileValue(const OptionFlags &flags) { return core::JsonMap(flags.begin(), flags.end()); }

ProfileValue::ProfileValue(Vector value)
    : kind(Type::VECTOR), items(std::make_shared<const Vector>(std::move(value))) {}

ProfileValue::ProfileValue(Map value)
    : kind(Type::MAP), members(std::make_shared<const Map>(std::move(value))) {}

void ProfileValue::expect(Type wanted) const {
  static const char *const names[] = {"a bool", "a string", "a number", "a vector", "a map"};
  if (kind != wanted)
    core::fail<type_error>("the value is ", names[static_cast<int>(kind)], ", not ",
                           names[static_cast<int>(wanted)]);
}

bool ProfileValue::asBool() const {
  expect(Type::BOOL_);
  return number != 0;
}

double ProfileValue::asDouble() const {
  expect(Type::NUMBER);
  return number;
}

const std::string &ProfileValue::asString() const {
  expect(Type::STRING);
  return text;
}

const ProfileValue::Vector &ProfileValue::asVector() const {
  expect(Type::VECTOR);
  return *items;
}

const ProfileValue::Map &ProfileValue::asMap() const {
  expect(Type::MAP);
  return *members;
}

const ProfileValue *ProfileValue::getOrNull(StringRef key) const {
  const auto found = asMap().find(key);
  return found == members->end() ? nullptr : &found->second;
}

const ProfileValue &ProfileValue::operator[](StringRef key) const {
  if (const ProfileValue *found = getOrNull(key))
    return *found;
  core::fail<index_error>("the map has no key ", core::inQuotes(key));
}

const ProfileValue &ProfileValue::operator[](std::size_t index) const {
  if (index >= asVector().size())
    core::fail<index_error>("index ", index, " is beyond a vector of ", items->size());
  return (*items)[index];
}

bool ProfileValue::operator==(const ProfileValue &other) const {
  return kind == other.kind && number == other.number && text == other.text &&
         (!items || *items == *other.items) && (!members || *members == *other.members);
}

std::ostream &operator<<(std::ostream &out, const ProfileValue &value) {
  return out << core::jsonText(value);
}

} // namespace poplar
