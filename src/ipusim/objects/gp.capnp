# The parts of a .gp file that ipusim reads. No schema is public: this one is read off files from popc.
@0xb3a5f0c1e47d9a62;

struct File {
  targets @0 :List(Target);
}

struct Target {
  name @0 :Text;
  variant @1 :Text;
  metadata @2 :Metadata;
  objects @3 :List(Data);  # Relocatable ELF files.
}

struct Metadata {
  tables @0 :Tables;
  entries @1 :List(Entry);  # One for each vertex.
}

struct Entry {
  symbol @0 :Text;
}

struct Tables {
  fields @0 :List(Field);
  vertices @1 :List(Vertex);
  types @2 :List(Type);
  fieldNames @3 :List(Text);
  constraints @4 :List(Constraint);
}

struct Field {
  vertex @0 :UInt32;
  name @1 :UInt32;
  place @2 :Place;

  struct Place {
    type @0 :UInt32;
    offset @1 :UInt32;
  }
}

struct Vertex {
  kind @0 :UInt16;
  name @1 :Text;
  state @2 :State;

  struct State {
    size @0 :UInt32;
    alignment @1 :UInt32;
  }
}

struct Type {
  kind @0 :UInt16;
  scalar @1 :UInt16;
  element @2 :UInt32;
  alignment @3 :UInt32;
  interleaved @4 :Bool;
  layout @5 :UInt16;
}

struct Constraint {
  vertex @0 :UInt32;
  kind @1 :UInt16;
  againstStack @2 :Bool;
  firstIsField @3 :Bool;
  secondIsField @4 :Bool;
  first @5 :UInt32;
  firstDepth @6 :UInt32;
  second @7 :UInt32;
}
