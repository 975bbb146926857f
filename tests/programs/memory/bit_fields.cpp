// Bit fields, whose storage units have widths such as 24, 40 and 56 bits.
struct Header {
  u32 version : 3;
  i32 offset : 11;
  bool urgent : 1;
  u32 length : 9;
  u8 tag;
  u64 stamp : 37;
  i64 drift : 19;
};
struct __attribute__((packed)) Tight {
  u32 a : 5;
  i32 b : 30;
  u64 c : 45;
  i16 d : 7;
};

NOINLINE void advance(Header &h, Tight &p, u64 x) {
  ++h.version;
  h.offset -= i8(x);
  h.urgent = h.offset < 0;
  h.length ^= x >> 9;
  h.stamp += x;
  h.drift = h.stamp >> 5;
  p.a = h.length;
  p.b = h.drift * 4099;
  p.c = p.c * 33 + h.stamp;
  p.d += p.a;
}

void program(Test &t) {
  Header h = {5, -300, true, 17, 0xab, 1, -1};
  Tight tight[3] = {};
  for (int i = 0; i < 24; ++i) {
    Tight &p = tight[i % 3];
    advance(h, p, t.wide());
    t.put(h.version + 8 * h.urgent + 16 * h.tag + 4096 * h.length);
    t.put(h.offset);
    t.put(h.stamp);
    t.put(h.drift);
    t.put(p.a + 32 * p.d);
    t.put(p.b);
    t.put(p.c);
  }
}
