// Constructors and destructors of locals, temporaries, statics and globals run in order.
#include <new>
#include <utility>

u32 history;
NOINLINE u32 note(u32 event) { return history = history * 31 + event; }

struct Tracked {
  u32 id;
  Tracked(u32 id) : id(id) { note(id); }
  Tracked(const Tracked &other) : id(other.id + 100) { note(id); }
  Tracked(Tracked &&other) : id(std::exchange(other.id, 0) + 200) { note(id); }
  ~Tracked() { note(~id); }
};

u32 first_global = note(5), second_global = note(first_global);

NOINLINE Tracked relay(Tracked tracked) { return tracked; }
NOINLINE u32 once(u32 x) {
  static u32 first = note(x);
  return first;
}

void program(Test &t) {
  t.put(second_global);
  for (u32 i = 0; i < 5; ++i) {
    Tracked several[] = {i, t.word()};
    t.put(once(t.word()));
    if (i == 2)
      continue;
    Tracked moved = relay(i % 2 ? std::move(several[0]) : several[1]);
    alignas(Tracked) char storage[sizeof(Tracked)];
    Tracked *placed = new (storage) Tracked(moved);
    t.put(placed->id);
    placed->~Tracked();
  }
  t.put(history);
}
