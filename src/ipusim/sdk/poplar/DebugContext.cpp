#include <ipusim/poplar/debug_context.hpp>

namespace poplar {
namespace {

std::string childPath(const std::string &parent, const std::string &name) {
  return parent.empty() || name.empty() ? parent + name : parent + "/" + name;
}

} // namespace

DebugInfo::DebugInfo(const DebugContext &context, const std::string & /*layer*/)
    : path(context.getPathName()) {}
DebugInfo::~DebugInfo() = default;

// Values and the file that they stream to serve PopVision alone.
bool DebugInfo::setValue(const std::string & /*name*/, const ProfileValue & /*value*/) { return true; }
void DebugInfo::initializeStreamer(const std::string & /*fileName*/,
                                   const DebugSerializationFormat & /*format*/) {}
void DebugInfo::closeStreamer() {}

DebugNameAndId::DebugNameAndId(const std::string &name, DebugId /*id*/, const std::string &parentPath)
    : path(childPath(parentPath, name)) {}
DebugNameAndId::DebugNameAndId(const DebugInfo &parent, const std::string &name)
    : path(childPath(parent.getPathName(), name)) {}
DebugNameAndId::DebugNameAndId(const DebugNameAndId &parent, const std::string &name)
    : path(childPath(parent.path, name)) {}

DebugContext::DebugContext(const DebugInfo &parent, const std::string &name, SourceLocation /*place*/)
    : path(childPath(parent.getPathName(), name)) {}
DebugContext::DebugContext(const DebugNameAndId &parent, const std::string &name, SourceLocation /*place*/)
    : path(childPath(parent.getPathName(), name)) {}
DebugContext::DebugContext(const DebugContext &parent, const std::string &name, SourceLocation /*place*/)
    : path(childPath(parent.path, name)) {}

std::ostream &operator<<(std::ostream &out, const DebugNameAndId &name) { return out << name.getPathName(); }
std::ostream &operator<<(std::ostream &out, const DebugContext &context) {
  return out << context.getPathName();
}

} // namespace poplar
