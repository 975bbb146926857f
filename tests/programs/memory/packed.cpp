// Members at odd addresses, which the tile cannot load or store directly.
struct __attribute__((packed)) Record {
  u8 kind;
  u32 key;
  i16 delta;
  u64 total;
  float weight;
  half level;
  double mean;
};
#pragma pack(push, 2)
struct Even {
  u16 low;
  u32 middle;
  u64 high;
};
#pragma pack(pop)

NOINLINE void accumulate(Record &r, const Record &previous, Even &e) {
  r.key += previous.key * 3 + r.kind;
  r.delta = previous.delta - r.key;
  r.total += previous.total + r.delta;
  r.weight = previous.weight + r.level;
  r.level = -previous.level;
  r.mean += r.weight;
  e.middle ^= r.key;
  e.high += r.total + e.low++;
}

void program(Test &t) {
  Record records[9];
  Even evens[3] = {};
  for (Record &r : records)
    r = {u8(t.word()), t.word(), i16(t.word()), t.wide(), t.f32(), t.f16(), t.f64()};
  for (int i = 1; i < 9; ++i) {
    accumulate(records[i], records[i - 1], evens[i % 3]);
    t.put_bytes(&records[i], sizeof(Record));
    t.put(evens[i % 3].high);
  }
  t.put_bytes(evens, sizeof evens);
}
