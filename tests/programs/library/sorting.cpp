// std::sort on plain integers, which libc++ keeps out of its headers, and with comparators.
#include <algorithm>
#include <array>

struct Item {
  u16 key;
  u8 rank;
  u8 spare;
};

void program(Test &t) {
  std::array<int, 150> numbers;
  std::generate(numbers.begin(), numbers.end(), [&] { return t.word(); });
  auto heap = numbers;
  std::sort(numbers.begin(), numbers.end());
  t.put_bytes(numbers.data(), sizeof numbers);
  for (int i = 0; i < 10; ++i)
    t.put(i32(std::lower_bound(numbers.begin(), numbers.end(), i32(t.word())) - numbers.begin()));

  std::make_heap(heap.begin(), heap.end());
  std::sort_heap(heap.begin(), heap.end());
  t.put(heap == numbers);

  std::array<Item, 45> items;
  for (u8 i = 0; i < 45; ++i)
    items[i] = {u16(t.below(9)), i, 0};
  std::sort(items.begin(), items.end(), [](Item a, Item b) { return a.key != b.key ? a.key > b.key : a.rank < b.rank; });
  t.put_bytes(items.data(), sizeof items);
}
