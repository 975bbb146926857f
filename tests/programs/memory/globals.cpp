// Initialisers of every shape: padding, strings, unions, addresses with offsets, and cycles.
struct Entry {
  char code;
  const char *name;
  u64 mask;
  const Entry *next;
  i16 range[3];
};
extern const Entry entries[3];
const Entry entries[3] = {
    {'a', "first \"one\"\n", 0x8000000000000001, &entries[2], {-1, 2}},
    {'\xfe', "caf\xc3\xa9\\; // #", 7, entries, {}},
    {'c', &"a suffix"[2], ~0ull, entries + 1, {1, 2, -32768}},
};

u32 zeroed[300];
u16 sparse[200] = {1, 2, 3};
u16 *cursor = &sparse[2];
alignas(64) u8 aligned[3] = {9, 8, 7};
union {
  u8 small;
  u32 large;
} overlaid = {0x5a};

NOINLINE u32 ticket() {
  static u32 next = 40;
  static bool odd;
  odd = !odd;
  return next += odd ? 1 : 10;
}

void program(Test &t) {
  const Entry *entry = &entries[t.below(3)];
  for (int i = 0; i < 6; ++i, entry = entry->next) {
    t.put(entry->code);
    t.put_bytes(entry->name, __builtin_strlen(entry->name));
    t.put(entry->mask + entry->range[i % 3]);
    zeroed[t.below(300)] += ticket();
    *cursor++ += aligned[i % 3] + overlaid.small++;
  }
  t.put_bytes(zeroed, sizeof zeroed);
  t.put_bytes(sparse, sizeof sparse);
  u8 *volatile address = aligned;
  t.put(u32(reinterpret_cast<__UINTPTR_TYPE__>(address) % 64));
}
