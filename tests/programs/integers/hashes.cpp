// Table-driven and bitwise CRCs, and a 64-bit mixer.
NOINLINE u32 crc_bitwise(const u8 *data, u32 size) {
  u32 crc = ~0u;
  while (size--) {
    crc ^= *data++;
    for (int bit = 0; bit < 8; ++bit)
      crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

struct Table {
  u16 entries[256] = {};
  constexpr Table() {
    for (u32 i = 0; i < 256; ++i) {
      u16 crc = i << 8;
      for (int bit = 0; bit < 8; ++bit)
        crc = crc << 1 ^ (crc & 0x8000 ? 0x1021 : 0);
      entries[i] = crc;
    }
  }
};
constexpr Table table;

void program(Test &t) {
  u8 data[97];
  t.fill(data, sizeof data);
  u16 crc = 0xffff;
  u64 state = t.wide();
  for (u32 i = 0; i < sizeof data; ++i) {
    crc = crc << 8 ^ table.entries[crc >> 8 ^ data[i]];
    state = (state ^ state >> 30 ^ data[i]) * 0xbf58476d1ce4e5b9;
    t.put(crc);
    t.put(state);
    t.put(crc_bitwise(data + i, (sizeof data - i) % 9));
  }
}
