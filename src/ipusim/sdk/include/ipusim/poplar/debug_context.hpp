// Names for what a graph holds. Paths reach errors and profiles; ids, places and values are dropped.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <utility>

#include "options.hpp"
#include "references.hpp"

#define SUPPORTS_LOCATION_BUILTINS 1

namespace poplar {

using DebugId = std::uint64_t;
enum class DebugSerializationFormat { JSON, CBOR };

class SourceLocation {
public:
  SourceLocation() = default;
  constexpr SourceLocation(const char *functionName, const char *fileName, unsigned lineNumber)
      : function(functionName), file(fileName), line(lineNumber) {}
  static SourceLocation Current(const char *functionName = __builtin_FUNCTION(),
                                const char *fileName = __builtin_FILE(),
                                unsigned lineNumber = __builtin_LINE()) {
    return {functionName, fileName, lineNumber};
  }
  constexpr const char *getFunctionName() const { return function; }
  constexpr const char *getFileName() const { return file; }
  constexpr unsigned getLineNumber() const { return line; }
  constexpr bool isValid() const { return line != 0; }

private:
  const char *function = "";
  const char *file = "";
  unsigned line = 0;
};

class DebugContext;

class DebugInfo {
public:
  DebugInfo(const DebugContext &context, const std::string &layer);
  DebugInfo(const DebugInfo &) = delete;
  DebugInfo &operator=(const DebugInfo &) = delete;
  virtual ~DebugInfo();

  DebugId getId() const { return 0; }
  std::string getPathName() const { return path; }
  bool setValue(const std::string &name, const ProfileValue &value);

  static void initializeStreamer(const std::string &fileName,
                                 const DebugSerializationFormat &format = DebugSerializationFormat::CBOR);
  static void closeStreamer();

private:
  std::string path;
};

class DebugNameAndId {
public:
  DebugNameAndId(const std::string &name = "", DebugId id = 0, const std::string &parentPath = "");
  DebugNameAndId(const char *name) : path(name) {}
  DebugNameAndId(DebugId /*id*/) {}
  DebugNameAndId(const DebugInfo &parent, const std::string &name = "");
  DebugNameAndId(const DebugNameAndId &parent, const std::string &name);

  std::string getPathName() const { return path; }

private:
  std::string path;
};

class DebugContext {
public:
  DebugContext(SourceLocation /*place*/ = {}) {}
  DebugContext(const char *name, SourceLocation /*place*/ = {}) : path(StringRef(name).cloneAsString()) {}
  DebugContext(StringRef name, SourceLocation /*place*/ = {}) : path(name.cloneAsString()) {}
  DebugContext(std::string name, SourceLocation /*place*/ = {}) : path(std::move(name)) {}
  DebugContext(const DebugInfo &parent, const std::string &name = "", SourceLocation place = {});
  DebugContext(const DebugNameAndId &parent, const std::string &name = "", SourceLocation place = {});
  DebugContext(const DebugContext &parent, const std::string &name, SourceLocation place = {});
  DebugContext(const DebugContext &other, SourceLocation /*place*/) : path(other.path) {}

  std::string getPathName() const { return path; }

private:
  std::string path;
};

std::ostream &operator<<(std::ostream &out, const DebugNameAndId &name);
std::ostream &operator<<(std::ostream &out, const DebugContext &context);

} // namespace poplar
