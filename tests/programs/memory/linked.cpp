// Pointer chasing, pointers to pointers, pointer differences and negative strides.
struct Node {
  u32 key;
  Node *children[2];
  u8 depth;
};

NOINLINE void insert(Node **link, Node *node) {
  for (; *link; ++node->depth)
    link = &(*link)->children[node->key > (*link)->key];
  *link = node;
}

NOINLINE void walk(Test &t, const Node *node, const Node *pool) {
  if (!node)
    return;
  walk(t, node->children[0], pool);
  t.put(i32(node - pool) * 256 + node->depth);
  walk(t, node->children[1], pool);
}

NOINLINE u32 sample(const i16 *first, i32 stride, u32 count) {
  u32 sum = 0;
  for (i32 i = 0; i < i32(count); ++i)
    sum = sum * 3 + first[i * stride];
  return sum;
}

void program(Test &t) {
  Node pool[50] = {}, *root = nullptr;
  for (Node *node = pool + 50; node != pool;) {
    (--node)->key = t.word();
    insert(&root, node);
  }
  walk(t, root, pool);
  i16 grid[81];
  t.fill(grid, sizeof grid);
  for (i32 stride = -5; stride <= 5; ++stride)
    t.put(sample(grid + 40, stride, t.below(9)));
}
