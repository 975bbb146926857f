// Pairs, tuples, optionals and string views, passed and returned.
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

NOINLINE std::pair<bool, int> split(int x) { return {x < 0, x / 7}; }
NOINLINE std::tuple<u8, u64, i16> spread(u64 x) { return {x, x * x, x >> 20}; }
NOINLINE std::optional<u32> parse(std::string_view text) {
  u32 value = 0;
  for (char c : text) {
    if (c < '0' || c > '9' || value > std::numeric_limits<u32>::max() / 10)
      return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return value;
}

const char *volatile line = "12,x7,4000000000,99999999999,,305";

void program(Test &t) {
  for (int i = 0; i < 8; ++i) {
    auto [negative, seventh] = split(t.word());
    t.put(negative ? -seventh : seventh);
    auto a = spread(t.wide() & ~0xfeull), b = spread(t.wide() & ~0xfeull);
    t.put(a < b);
    std::swap(a, b);
    t.put(std::apply([](auto... parts) { return (u64(parts) + ...); }, a));
  }
  for (std::string_view rest = line; !rest.empty();) {
    std::string_view field(rest.data(), std::min(rest.find(','), rest.size()));
    t.put(parse(field).value_or(-1));
    t.put(field == "x7");
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
  }
}
