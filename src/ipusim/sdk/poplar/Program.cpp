#include <set>

#include "Step.hpp"
#include "Text.hpp"
#include "Types.hpp"
#include "Variables.hpp"

namespace poplar {
namespace {

using core::Kind;
using core::Step;

template <class Tag> Step stepOn(Kind kind, const core::Handle<Tag> &handle, const DebugContext &context) {
  Step step(kind, context);
  step.owner = handle.getOwner();
  step.number = handle.getId();
  if (!step.owner)
    throw control_program_error(
        "a program is given a compute set, stream, buffer or function that was never assigned");
  return step;
}

Step stepWith(Kind kind, std::vector<Tensor> tensors, ArrayRef<program::Program> parts,
              const DebugContext &context) {
  Step step(kind, context);
  for (const Tensor &tensor : tensors)
    tensor.getImpl();
  step.tensors = std::move(tensors);
  for (const program::Program &part : parts)
    step.addPart(part);
  return step;
}

template <class Describe>
void expectCopyable(const Tensor &tensor, const Type &type, std::size_t count, const Describe &otherEnd) {
  if (std::strcmp(core::factsOf(tensor.elementType()).dtype, core::factsOf(type).dtype) != 0)
    core::fail<type_error>("cannot copy between ", otherEnd(), " and ", core::describe(tensor),
                           ": their types differ");
  if (tensor.numElements() != count)
    core::fail<control_program_error>("cannot copy between ", otherEnd(), " and ", core::describe(tensor),
                                      ": their sizes differ");
}

Step tensorCopy(const Tensor &source, const Tensor &destination, const DebugContext &context) {
  expectCopyable(destination, source.elementType(), source.numElements(),
                 [&] { return core::describe(source); });
  Step step = stepWith(Kind::Copy, {source, destination}, {}, context);
  const Tensor from = source.getMetadata(), to = destination.getMetadata();
  if (from.valid() && to.valid() && !to.containsConstant() && !from.intersectsWith(to))
    step.tensors.insert(step.tensors.end(), {from, to});
  return step;
}

Step crossCopy(const Tensor &source, const Tensor &destination, const std::map<unsigned, unsigned> &receivers,
               const DebugContext &context) {
  Step step = tensorCopy(source, destination, context);
  step.kind = Kind::CrossCopy;
  if (step.tensors.size() > 2) // The metadata goes along.
    for (const std::size_t end : {0, 1})
      step.tensors[end] = concat(step.tensors[end].flatten().reinterpret(UNSIGNED_CHAR),
                                 step.tensors[2 + end].flatten().reinterpret(UNSIGNED_CHAR));
  std::set<unsigned> reached;
  for (const auto &[sender, receiver] : receivers) {
    if (std::max(sender, receiver) >= receivers.size() || sender == receiver ||
        !reached.insert(receiver).second)
      core::fail<control_program_error>(
          "in a CrossReplicaCopy, each replica must send to another and receive once, but ", sender,
          " sends to ", receiver);
    step.caseValues.push_back(receiver);
  }
  return step;
}

Step streamCopy(const DataStream &stream, DataStreamType direction, const Tensor &tensor,
                const DebugContext &context) {
  Step step = stepOn(Kind::Transfer, stream, context);
  if (stream.type() != direction)
    core::fail<control_program_error>("a Copy uses the stream ", core::inQuotes(stream.handle()),
                                      " in the wrong direction");
  expectCopyable(tensor, stream.elementType(), stream.numElements(), [&] {
    return core::text("the stream ", core::inQuotes(stream.handle()), " of ", stream.numElements(), " ",
                      stream.elementType());
  });
  step.tensors = {tensor};
  return step;
}

void expectIntegers(const Tensor &tensor, const char *role) {
  if (tensor.elementType().isFloatingPoint())
    core::fail<type_error>(role, " must be of an integer type, not ", core::describe(tensor));
}

Step remoteCopy(Kind kind, const RemoteBuffer &buffer, const Tensor &tensor, const Tensor *rows,
                const DebugContext &context) {
  Step step = stepOn(kind, buffer, context);
  const std::size_t length = buffer.numElements();
  const std::size_t count =
      rows ? rows->numElements()
           : std::clamp<std::size_t>(tensor.numElements() / length, 1, buffer.getRepeats());
  expectCopyable(tensor, buffer.elementType(), count * length, [&] {
    return core::text(count, " rows of ", length, " ", buffer.elementType(), " in the remote buffer ",
                      core::inQuotes(buffer.handle()));
  });
  step.tensors = {tensor};
  if (rows) {
    expectIntegers(*rows, "the numbers of rows");
    step.tensors.push_back(*rows);
  }
  return step;
}

Tensor checkedPredicate(const Tensor &predicate) {
  if (predicate.numElements() != 1)
    core::fail<control_program_error>("a predicate or selector has one element, unlike ",
                                      core::describe(predicate));
  return predicate;
}

Step printStep(StringRef title, const Tensor &tensor, const PrintTensorFmt &format) {
  Step step = stepWith(Kind::Print, {tensor}, {}, title);
  step.format = format;
  return step;
}

Step ifStep(const Tensor &predicate, const program::Program &then, const program::Program &otherwise,
            const DebugContext &context) {
  Step step = stepWith(Kind::Switch, {checkedPredicate(predicate)}, {then, otherwise}, context);
  step.caseValues = {0};
  return step;
}

Step repeatStep(unsigned count, const program::Program &body, const DebugContext &context) {
  Step step = stepWith(Kind::Repeat, {}, {body}, context);
  step.number = count;
  return step;
}

Step hostCallStep(HostFunction function, ArrayRef<Tensor> inputs, ArrayRef<Tensor> outputs,
                  const DebugContext &context) {
  Step step = stepOn(Kind::HostCall, function, context);
  step.tensors = inputs.cloneAsVector();
  step.tensors.insert(step.tensors.end(), outputs.begin(), outputs.end());
  step.inputs = inputs.size();
  return step;
}

bool doesNothing(const std::shared_ptr<Step> &step) {
  return !step ||
         (step->kind == Kind::Sequence && std::all_of(step->parts.begin(), step->parts.end(), doesNothing));
}

} // namespace

void Step::addPart(const program::Program &part) {
  constexpr unsigned deepSequence = 16;
  const std::shared_ptr<Step> &added = part.getImpl();
  const bool isJoined =
      added && kind == Kind::Sequence && added->kind == Kind::Sequence && added->depth >= deepSequence;
  const unsigned reached = added ? added->depth + !isJoined : 0;
  if (reached > maxStepDepth)
    fail<control_program_error>("a program is nested more than ", maxStepDepth, " deep");
  depth = std::max(depth, reached);
  if (isJoined)
    parts.insert(parts.end(), added->parts.begin(), added->parts.end());
  else
    parts.push_back(added);
}

namespace program {

Program::Program(Step made) : step(std::make_shared<Step>(std::move(made))) {}

bool Program::isEmpty() const { return doesNothing(step); }

Step &Program::edit() {
  if (!step) // It has been moved from.
    step = std::make_shared<Step>(Kind::Sequence, DebugContext());
  else if (step.use_count() > 1)
    step = std::make_shared<Step>(*step);
  return *step;
}

Sequence::Sequence(const DebugContext &context) : Program(Step(Kind::Sequence, context)) {}

Sequence::Sequence(std::initializer_list<Program> programs, const DebugContext &context)
    : Program(stepWith(Kind::Sequence, {}, programs, context)) {}

Sequence::Sequence(const Program &program, const DebugContext &context)
    : Program(stepWith(Kind::Sequence, {}, {program}, context)) {}

void Sequence::add(const Program &program) {
  const Program asItIs = program; // NOLINT(performance-unnecessary-copy-initialization): it may be this one.
  edit().addPart(asItIs);
}

Execute::Execute(ComputeSet computeSet, const DebugContext &context)
    : Program(stepOn(Kind::Execute, computeSet, context)) {}

Copy::Copy(const Tensor &source, const Tensor &destination, bool /*dontOutline*/, const DebugContext &context)
    : Program(tensorCopy(source, destination, context)) {}

Copy::Copy(const DataStream &source, const Tensor &destination, bool /*optimiseMemory*/,
           const DebugContext &context)
    : Program(streamCopy(source, DataStreamType::HostToDeviceFIFO, destination, context)) {}

Copy::Copy(const Tensor &source, const DataStream &destination, bool /*optimiseMemory*/,
           const DebugContext &context)
    : Program(streamCopy(destination, DataStreamType::DeviceToHostFIFO, source, context)) {}

Copy::Copy(const RemoteBuffer &source, const Tensor &destination, const DebugContext &context)
    : Program(remoteCopy(Kind::Fetch, source, destination, nullptr, context)) {}

Copy::Copy(const RemoteBuffer &source, const Tensor &destination, const Tensor &rows,
           const DebugContext &context)
    : Program(remoteCopy(Kind::Fetch, source, destination, &rows, context)) {}

Copy::Copy(const Tensor &source, const RemoteBuffer &destination, const DebugContext &context)
    : Program(remoteCopy(Kind::Store, destination, source, nullptr, context)) {}

Copy::Copy(const Tensor &source, const RemoteBuffer &destination, const Tensor &rows,
           const DebugContext &context)
    : Program(remoteCopy(Kind::Store, destination, source, &rows, context)) {}

Repeat::Repeat(unsigned count, const Program &body, const DebugContext &context)
    : Program(repeatStep(count, body, context)) {}

RepeatWhileTrue::RepeatWhileTrue(const Program &prepare, const Tensor &predicate, const Program &body,
                                 const DebugContext &context)
    : Program(stepWith(Kind::While, {checkedPredicate(predicate)}, {prepare, body}, context)) {}

RepeatWhileFalse::RepeatWhileFalse(const Program &prepare, const Tensor &predicate, const Program &body,
                                   const DebugContext &context)
    : Program(stepWith(Kind::Until, {checkedPredicate(predicate)}, {prepare, body}, context)) {}

If::If(const Tensor &predicate, const Program &then, const Program &otherwise, const DebugContext &context)
    : Program(ifStep(predicate, then, otherwise, context)) {}

Switch::Switch(const Tensor &selector, const Cases &cases, const Program &otherwise,
               const DebugContext &context)
    : Program(stepWith(Kind::Switch, {checkedPredicate(selector)}, {otherwise}, context)) {
  expectIntegers(selector, "a selector");
  for (const auto &[value, body] : cases)
    add(value, body);
}

Switch::Switch(const Tensor &selector, const DebugContext &context)
    : Switch(selector, {}, Program(), context) {}

Switch::Switch(const Tensor &selector, const Program &otherwise, const DebugContext &context)
    : Switch(selector, {}, otherwise, context) {}

Switch::Switch(const Tensor &selector, const Cases &cases, const DebugContext &context)
    : Switch(selector, cases, Program(), context) {}

Switch Switch::switchWithBoundsChecking(const Tensor &selector, const Cases &cases,
                                        const DebugContext &context) {
  return {selector, cases, Abort("a Switch has no case for the value of " + core::describe(selector)),
          context};
}

Switch Switch::switchWithUnreachableDefault(const Tensor &selector, const DebugContext &context) {
  return switchWithBoundsChecking(selector, {}, context);
}

Switch &Switch::add(std::int32_t value, const Program &body) {
  const Program asItIs = body; // NOLINT(performance-unnecessary-copy-initialization): it may be this one.
  Step &own = edit();
  if (std::count(own.caseValues.begin(), own.caseValues.end(), value))
    core::fail<control_program_error>("a Switch has two cases for the value ", value);
  own.addPart(asItIs);
  own.caseValues.push_back(value);
  return *this;
}

Call::Call(Function function, const DebugContext &context) : Program(stepOn(Kind::Call, function, context)) {}

Call::Call(HostFunction function, ArrayRef<Tensor> inputs, ArrayRef<Tensor> outputs,
           const DebugContext &context)
    : Program(hostCallStep(function, inputs, outputs, context)) {}

Block::Block(const Program &body, const DebugContext &context)
    : Program(stepWith(Kind::Block, {}, {body}, context)) {}

Sync::Sync(SyncType type, const DebugContext &context)
    : Program(Step(type == SyncType::NONE ? Kind::Sequence : Kind::Sync, context)) {}

WriteUndef::WriteUndef(const Tensor &tensor, const DebugContext &context)
    : Program(stepWith(Kind::Undefine, {tensor}, {}, context)) {}

PrintTensor::PrintTensor(const Tensor &tensor, const DebugContext & /*context*/)
    : Program(printStep("", tensor, {})) {}

PrintTensor::PrintTensor(const Tensor &tensor, const PrintTensorFmt &format, const DebugContext & /*context*/)
    : Program(printStep("", tensor, format)) {}

PrintTensor::PrintTensor(StringRef title, const Tensor &tensor, const DebugContext & /*context*/)
    : Program(printStep(title, tensor, {})) {}

PrintTensor::PrintTensor(StringRef title, const Tensor &tensor, const PrintTensorFmt &format,
                         const DebugContext & /*context*/)
    : Program(printStep(title, tensor, format)) {}

// The label of an abort is its message.
Abort::Abort(const DebugContext &context) : Program(Step(Kind::Abort, context)) {}
Abort::Abort(const std::string &message, const DebugContext & /*context*/) : Abort(DebugContext(message)) {}
Abort::Abort(const char *message, const DebugContext & /*context*/) : Abort(DebugContext(message)) {}

AbortOnCondition::AbortOnCondition(const Tensor &predicate, const DebugContext &context)
    : Program(stepWith(Kind::Abort, {checkedPredicate(predicate)}, {}, context)) {}

AbortOnCondition::AbortOnCondition(const Tensor &predicate, const std::string &message,
                                   const DebugContext & /*context*/)
    : AbortOnCondition(predicate, DebugContext(message)) {}

AbortOnCondition::AbortOnCondition(const Tensor &predicate, const char *message,
                                   const DebugContext & /*context*/)
    : AbortOnCondition(predicate, DebugContext(message)) {}

ErrorProgram::ErrorProgram(StringRef message, const Tensor &tensor, const DebugContext &context)
    : Program(stepWith(Kind::Sequence, {}, {PrintTensor(message, tensor), Abort(message.cloneAsString())},
                       context)) {}

// It only lets Poplar branch without comparing the replicas.
AssumeEqualAcrossReplicas::AssumeEqualAcrossReplicas(const Tensor & /*tensor*/,
                                                     const DebugContext & /*context*/) {}

CrossReplicaCopy::CrossReplicaCopy(const Tensor &source, const Tensor &destination,
                                   const std::map<unsigned, unsigned> &receivers, const DebugContext &context)
    : Program(crossCopy(source, destination, receivers, context)) {}

} // namespace program
} // namespace poplar
