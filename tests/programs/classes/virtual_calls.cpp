// Abstract classes, multiple and virtual inheritance, and the thunks that they need.
struct Shape {
  virtual ~Shape() = default;
  virtual u32 area() const = 0;
  virtual u32 corners() const { return 0; }
};
struct Tagged {
  u32 tag = 7;
  virtual u32 retag(u32 x) { return tag += x; }
};
struct Circle : Shape {
  u32 radius;
  explicit Circle(u32 radius) : radius(radius) {}
  u32 area() const override { return 3 * radius * radius; }
};
struct Square : Shape, Tagged {
  u32 side;
  explicit Square(u32 side) : side(side) {}
  u32 area() const override { return side * side + tag; }
  u32 corners() const override { return 4; }
  u32 retag(u32 x) override { return Tagged::retag(x ^ side++); }
};

struct Root {
  u32 value = 1;
  virtual u32 get() const { return value; }
};
struct Left : virtual Root {
  u32 left = get() + 1;
  u32 get() const override { return value + 10; }
};
struct Right : virtual Root {
  u32 right = 3;
};
struct Diamond : Left, Right {
  u32 get() const override { return value * left + right; }
};

NOINLINE u32 measure(const Shape &shape) { return shape.area() * 8 + shape.corners(); }
NOINLINE u32 retag(Tagged *tagged, u32 x) { return tagged->retag(x); }
NOINLINE u32 through_right(Right &right, u32 x) {
  right.value = x;
  return right.get();
}

void program(Test &t) {
  Circle circle(t.word());
  Square square(t.word());
  Tagged plain;
  Diamond diamond;
  const Shape *shapes[] = {&circle, &square};
  for (int i = 0; i < 10; ++i) {
    t.put(measure(*shapes[t.below(2)]));
    t.put(retag(i % 2 ? &square : &plain, t.word()));
    t.put(through_right(diamond, t.word()));
  }
}
