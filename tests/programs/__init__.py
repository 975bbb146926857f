"""C++ programs that must give the same bits on a tile as on the host."""
