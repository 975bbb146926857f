// The common algorithms over bytes, shorts and words.
#include <algorithm>
#include <array>
#include <numeric>

void program(Test &t) {
  std::array<u8, 37> bytes;
  t.fill(bytes.data(), 37);
  std::array<i16, 37> shorts;
  std::transform(bytes.begin(), bytes.end(), shorts.begin(), [](u8 x) { return std::clamp(x * 9 - 999, -700, 800); });
  std::rotate(shorts.begin(), shorts.begin() + 1 + t.below(30), shorts.end());
  std::reverse(shorts.begin() + 3, shorts.end());
  auto [least, greatest] = std::minmax_element(shorts.begin(), shorts.end());
  t.put(i32(greatest - least));
  t.put(i32(std::count_if(shorts.begin(), shorts.end(), [](i16 x) { return x < 0; })));
  t.put(i32(std::unique(shorts.begin(), shorts.end()) - shorts.begin()));
  t.put(std::inner_product(bytes.begin(), bytes.end(), shorts.begin(), i64(0)));

  t.put(i32(std::find(bytes.begin(), bytes.end(), bytes[29]) - bytes.begin()));
  std::copy_backward(bytes.begin(), bytes.begin() + 20, bytes.begin() + 23);
  std::fill_n(bytes.begin() + 1, t.below(9), 0xee);
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  t.put_bytes(bytes.data(), 37);

  std::array<u32, 5> order;
  std::iota(order.begin(), order.end(), t.below(100));
  do
    t.put(std::accumulate(order.begin(), order.end(), 0u, [](u32 sum, u32 x) { return sum * 7 + x; }));
  while (std::next_permutation(order.begin(), order.end()));
  t.put(std::gcd(t.word(), 5040u));
  t.put(std::max({t.word(), t.word(), t.word()}));
}
