// Programs. They are values: one that is added to another is not changed by what is done to it later.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "debug_context.hpp"
#include "graph_elements.hpp"
#include "tensor.hpp"

namespace poplar {

class Graph;

namespace core {
struct Step;
} // namespace core

class PrintTensorFmt {
public:
  enum class FloatFormat { Auto, Fixed, Scientific, None };

  PrintTensorFmt(unsigned summariseAbove = 1000, unsigned itemsAtEdges = 3, unsigned lineWidth = 75,
                 unsigned significantDigits = 8, FloatFormat notation = FloatFormat::Auto, char between = ' ',
                 char open = '[', char close = ']')
      : summariseThreshold(summariseAbove), edgeItems(itemsAtEdges), maxLineWidth(lineWidth),
        digits(significantDigits), floatFormat(notation), separator(between), openBracket(open),
        closeBracket(close) {}
  static PrintTensorFmt disableFormatting() { return {0, 0, 0, 0, FloatFormat::None, ',', '{', '}'}; }

  unsigned summariseThreshold; // Zero for never.
  unsigned edgeItems;
  unsigned maxLineWidth; // Zero for any.
  unsigned digits;
  FloatFormat floatFormat;
  char separator;
  char openBracket;
  char closeBracket;
};

namespace program {

class Program {
public:
  Program() = default;
  bool isEmpty() const;
  const std::shared_ptr<core::Step> &getImpl() const { return step; } // Null for one that does nothing.

protected:
  explicit Program(core::Step made);
  core::Step &edit(); // Takes a copy first, if the step is shared.

private:
  std::shared_ptr<core::Step> step;
};

class Sequence : public Program {
public:
  Sequence(const DebugContext &context = {});
  Sequence(std::initializer_list<Program> programs, const DebugContext &context = {});
  Sequence(const Program &program, const DebugContext &context = {});
  template <class... More>
  Sequence(const Program &first, const Program &second, const More &...more)
      : Sequence({first, second, more...}, DebugContext()) {}

  void add(const Program &program);
};

class Execute : public Program {
public:
  explicit Execute(ComputeSet computeSet, const DebugContext &context = {});
};

class Copy : public Program {
public:
  Copy(const Tensor &source, const Tensor &destination, bool dontOutline = false,
       const DebugContext &context = {});
  Copy(const DataStream &source, const Tensor &destination, bool optimiseMemory = false,
       const DebugContext &context = {});
  Copy(const Tensor &source, const DataStream &destination, bool optimiseMemory = false,
       const DebugContext &context = {});
  Copy(const RemoteBuffer &source, const Tensor &destination, const DebugContext &context = {});
  Copy(const RemoteBuffer &source, const Tensor &destination, const Tensor &rows,
       const DebugContext &context = {});
  Copy(const Tensor &source, const RemoteBuffer &destination, const DebugContext &context = {});
  Copy(const Tensor &source, const RemoteBuffer &destination, const Tensor &rows,
       const DebugContext &context = {});
};

class Repeat : public Program {
public:
  Repeat(unsigned count, const Program &body, const DebugContext &context = {});
};

class RepeatWhileTrue : public Program {
public:
  RepeatWhileTrue(const Program &prepare, const Tensor &predicate, const Program &body,
                  const DebugContext &context = {});
};

class RepeatWhileFalse : public Program {
public:
  RepeatWhileFalse(const Program &prepare, const Tensor &predicate, const Program &body,
                   const DebugContext &context = {});
};

class If : public Program {
public:
  If(const Tensor &predicate, const Program &then, const Program &otherwise,
     const DebugContext &context = {});
};

class Switch : public Program {
public:
  using Cases = std::vector<std::pair<std::int32_t, Program>>;

  Switch(const Tensor &selector, const DebugContext &context = {});
  Switch(const Tensor &selector, const Program &otherwise, const DebugContext &context = {});
  Switch(const Tensor &selector, const Cases &cases, const DebugContext &context = {});
  Switch(const Tensor &selector, const Cases &cases, const Program &otherwise,
         const DebugContext &context = {});
  // Both abort if no case matches.
  static Switch switchWithBoundsChecking(const Tensor &selector, const Cases &cases,
                                         const DebugContext &context = {});
  static Switch switchWithUnreachableDefault(const Tensor &selector, const DebugContext &context = {});

  Switch &add(std::int32_t value, const Program &body);
};

class Call : public Program {
public:
  Call(Function function, const DebugContext &context = {});
  Call(HostFunction function, ArrayRef<Tensor> inputs, ArrayRef<Tensor> outputs,
       const DebugContext &context = {});
};

class Block : public Program {
public:
  Block(const Program &body, const DebugContext &context = {});
};

class Sync : public Program {
public:
  Sync(SyncType type, const DebugContext &context = {});
};

class WriteUndef : public Program {
public:
  WriteUndef(const Tensor &tensor, const DebugContext &context = {});
};

class PrintTensor : public Program {
public:
  PrintTensor(const Tensor &tensor, const DebugContext &context = {});
  PrintTensor(const Tensor &tensor, const PrintTensorFmt &format, const DebugContext &context = {});
  PrintTensor(StringRef title, const Tensor &tensor, const DebugContext &context = {});
  PrintTensor(StringRef title, const Tensor &tensor, const PrintTensorFmt &format,
              const DebugContext &context = {});
};

class Abort : public Program {
public:
  Abort(const DebugContext &context = {});
  Abort(const std::string &message, const DebugContext &context = {});
  Abort(const char *message, const DebugContext &context = {});
};

class AbortOnCondition : public Program {
public:
  AbortOnCondition(const Tensor &predicate, const DebugContext &context = {});
  AbortOnCondition(const Tensor &predicate, const std::string &message, const DebugContext &context = {});
  AbortOnCondition(const Tensor &predicate, const char *message, const DebugContext &context = {});
};

// Prints the tensor, and aborts.
class ErrorProgram : public Program {
public:
  ErrorProgram(StringRef message, const Tensor &tensor, const DebugContext &context = {});
};

class AssumeEqualAcrossReplicas : public Program {
public:
  AssumeEqualAcrossReplicas(const Tensor &tensor, const DebugContext &context = {});
};

class CrossReplicaCopy : public Program {
public:
  CrossReplicaCopy(const Tensor &source, const Tensor &destination,
                   const std::map<unsigned, unsigned> &receivers, const DebugContext &context = {});
};

// An outline in JSON.
void dumpProgram(const Graph &graph, const Program &program, std::ostream &out);

} // namespace program
} // namespace poplar
