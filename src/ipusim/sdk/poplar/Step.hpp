// What a program is: a tree of steps, whose parts may be shared.
#pragma once

#include <ipusim/poplar/program.hpp>

#include "View.hpp"

namespace poplar::core {

// All but the last are the kinds of ipusim/graph/flat.py, which lists their arguments.
enum class Kind {
  Sequence,
  Execute,
  Copy,
  Transfer,
  Repeat,
  While,
  Switch,
  Sync,
  Print,
  Undefine,
  Until,
  Abort,
  Block,
  Fetch,
  Store,
  HostCall,
  CrossCopy,
  Call,
};

// As the lowering has it. Sequences alone never come to that, since deep ones are joined as they are made.
constexpr unsigned maxStepDepth = 200;

struct Step {
  Step(Kind what, const DebugContext &context) : kind(what), label(context.getPathName()) {}

  void addPart(const program::Program &part);

  Kind kind;
  std::string label;
  const GraphState *owner = nullptr; // Of the compute set, stream, buffer or function that `number` names.
  Index number = 0;                  // Or else the passes of a Repeat.
  std::vector<Tensor> tensors;
  std::vector<std::shared_ptr<Step>> parts; // Null for one that does nothing. A Switch has its default first.
  std::vector<Index> caseValues;            // Or the replica that each sends to.
  std::size_t inputs = 0;                   // Of the tensors of a call to the host.
  PrintTensorFmt format;
  unsigned depth = 0;
};

} // namespace poplar::core
