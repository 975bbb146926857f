#include "Json.hpp"

#include <charconv>
#include <cmath>

#include "Text.hpp"

namespace poplar {
namespace {

using core::Json;

class JsonParser {
public:
  explicit JsonParser(StringRef text) : source(text.data(), text.size()) {}

  Json document() {
    accept("\xef\xbb\xbf");
    Json parsed = value(0);
    skipSpace();
    if (place != source.size())
      refuse("the end");
    return parsed;
  }

private:
  static constexpr unsigned maxNesting = 200;

  [[noreturn]] void refuse(const std::string &expected) const {
    core::fail<parse_error>("invalid JSON: expected ", expected, " at character ", place + 1);
  }

  void skipSpace() { place = std::min(source.find_first_not_of(" \t\r\n", place), source.size()); }

  bool accept(std::string_view word) {
    skipSpace();
    const bool isThere = source.substr(place, word.size()) == word;
    place += isThere ? word.size() : 0;
    return isThere;
  }

  void expect(const char *word) {
    if (!accept(word))
      refuse(core::inQuotes(word));
  }

  template <class ReadItem> void items(const char *closer, const ReadItem &readItem) {
    if (accept(closer))
      return;
    do
      readItem();
    while (accept(","));
    expect(closer);
  }

  Json value(unsigned depth) {
    if (depth > maxNesting)
      refuse(core::text("at most ", maxNesting, " levels"));
    if (accept("{")) {
      core::JsonMap members;
      items("}", [&] {
        expect("\"");
        const std::string key = restOfString();
        expect(":");
        members[key] = value(depth + 1);
      });
      return members;
    }
    if (accept("[")) {
      core::JsonList list;
      items("]", [&] { list.push_back(value(depth + 1)); });
      return list;
    }
    if (accept("\""))
      return restOfString();
    if (accept("true"))
      return true;
    if (accept("false"))
      return false;
    return number();
  }

  double number() {
    const std::size_t end = std::min(source.find_first_not_of("+-.0123456789eE", place), source.size());
    std::istringstream digits{std::string(source.substr(place, end - place))};
    digits.imbue(std::locale::classic());
    double parsed = 0;
    if (!(digits >> parsed) || !digits.eof())
      refuse("a value");
    place = end;
    return parsed;
  }

  char next() {
    if (place == source.size())
      refuse("a closing quote");
    return source[place++];
  }

  unsigned codeUnit() {
    unsigned unit = 0;
    const std::string_view digits = source.substr(place, 4);
    if (std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr - digits.data() != 4)
      refuse("four hexadecimal digits");
    place += 4;
    return unit;
  }

  std::string escapedCharacter() {
    unsigned code = codeUnit();
    if ((code & 0xfc00) == 0xd800 && source.substr(place, 2) == "\\u") {
      place += 2;
      code = 0x10000 + ((code & 0x3ff) << 10) + (codeUnit() & 0x3ff);
    }
    const unsigned trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    static const unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
    std::string bytes(1, static_cast<char>(leads[trailing] | code >> 6 * trailing));
    for (unsigned left = trailing; left-- > 0;)
      bytes += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
    return bytes;
  }

  std::string restOfString() {
    static constexpr std::string_view escapes = "\"\\/bfnrt", meanings = "\"\\/\b\f\n\r\t";
    std::string result;
    for (char letter = next(); letter != '"'; letter = next()) {
      const char escape = letter == '\\' ? next() : '\0';
      if (letter != '\\')
        result += letter;
      else if (escape == 'u')
        result += escapedCharacter();
      else if (const std::size_t index = escapes.find(escape); index != escapes.npos)
        result += meanings[index];
      else
        refuse("an escape");
    }
    return result;
  }

  std::string_view source;
  std::size_t place = 0;
};

class JsonWriter {
public:
  explicit JsonWriter(bool pretty) : isPretty(pretty) {}

  void value(const Json &item, unsigned depth = 0) {
    switch (item.type()) {
    case Json::Type::BOOL_:
      out += item.asBool() ? "true" : "false";
      break;
    case Json::Type::NUMBER:
      number(item.asDouble());
      break;
    case Json::Type::STRING:
      string(item.asString());
      break;
    case Json::Type::VECTOR:
      list("[]", item.asVector(), depth, [&](const Json &each) { value(each, depth + 1); });
      break;
    case Json::Type::MAP:
      list("{}", item.asMap(), depth, [&](const auto &member) {
        string(member.first);
        out += isPretty ? ": " : ":";
        value(member.second, depth + 1);
      });
    }
  }

  std::string out;

private:
  void number(double amount) {
    if (!std::isfinite(amount)) {
      string(core::text(amount));
    } else if (amount == std::floor(amount) && std::abs(amount) < 1e18) {
      out += std::to_string(static_cast<long long>(amount));
    } else {
      std::ostringstream digits;
      digits.imbue(std::locale::classic());
      digits.precision(15);
      digits << amount;
      out += digits.str();
    }
  }

  void string(const std::string &letters) {
    out += '"';
    for (const unsigned char letter : letters) {
      if (letter == '"' || letter == '\\')
        out += '\\';
      if (letter >= ' ')
        out += static_cast<char>(letter);
      else
        out += {'\\', 'u', '0', '0', "01"[letter / 16], "0123456789abcdef"[letter % 16]};
    }
    out += '"';
  }

  template <class Items, class Write>
  void list(const char *brackets, const Items &items, unsigned depth, const Write &write) {
    out += brackets[0];
    const char *separator = "";
    for (const auto &item : items) {
      out += std::exchange(separator, ",");
      newLine(depth + 1);
      write(item);
    }
    if (!items.empty())
      newLine(depth);
    out += brackets[1];
  }

  void newLine(unsigned depth) {
    if (isPretty)
      out += '\n' + std::string(2 * depth, ' ');
  }

  bool isPretty;
};

} // namespace

Json core::parseJson(StringRef source) { return JsonParser(source).document(); }

std::string core::jsonText(const Json &value) {
  JsonWriter writer(false);
  writer.value(value);
  return std::move(writer.out);
}

void serializeToJSON(std::ostream &out, const ProfileValue &value, bool prettyPrint) {
  JsonWriter writer(prettyPrint);
  writer.value(value);
  out << writer.out;
}

} // namespace poplar
