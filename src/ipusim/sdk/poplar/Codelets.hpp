// The codelets of a graph. The child compiles and holds them, and tells what a vertex declares.
#pragma once

#include <deque>
#include <mutex>
#include <set>
#include <unordered_map>

#include <ipusim/poplar/graph_elements.hpp>

#include "Channel.hpp"

namespace poplar::core {

struct Field {
  std::string name;
  std::string typeName;
  Type scalarType;          // Of the numbers in an element.
  std::size_t elementBytes; // More than a scalar's for vector types and structs.
  bool isStruct;
  bool isPlain; // Declared without Input, Output or InOut.
  bool isWritten;
  bool isMember; // It lies in the vertex itself.
  bool isNested;
  bool hasScalarRows; // A row is one element.
  std::size_t mostRows;
  std::size_t mostElements; // Of a row. A member has exactly these.
  std::size_t memberOffset;
  int metadataField; // Or -1.
};

struct VertexClass {
  std::string name;
  std::vector<Field> fields;
  std::size_t memberBytes = 0;

  unsigned find(StringRef field) const; // Throws unknown_field.
  std::string describe(const Field &field) const;
};

// Safe from several threads.
class Codelets {
public:
  explicit Codelets(std::string architecture) : arch(std::move(architecture)) {}

  bool addFiles(ArrayRef<std::string> paths, CodeletFileType type, StringRef flags, std::ostream *messages);
  void addText(const std::string &source, CodeletFileType type, StringRef flags, std::ostream *messages);
  bool has(StringRef vertexClass);
  const VertexClass &find(StringRef vertexClass);
  unsigned channelNumber(); // By which an engine names them to the child.

private:
  Channel &opened();
  void compile(const JsonList &request, ArrayRef<std::string_view> parts, std::ostream *messages);

  std::mutex mutex;
  std::string arch;
  std::unique_ptr<Channel> channel;
  std::set<std::string> files;
  std::map<std::string, VertexClass> classes;                     // By their own names,
  std::unordered_map<std::string, const VertexClass *> spellings; // and as the program has spelt them.
};

} // namespace poplar::core
