// A graph's calls that add codelets and ask about them. `targetName` picks among the variants of a .gp file,
// of which ours have only the default.
#include "GraphState.hpp"
#include "Text.hpp"
#include "Types.hpp"

namespace poplar {

bool Graph::addCodelets(StringRef path, CodeletFileType type, StringRef flags, StringRef /*targetName*/) {
  return getImpl().state->codelets.addFiles({path.cloneAsString()}, type, flags, nullptr);
}

bool Graph::addCodelets(StringRef path, CodeletFileType type, StringRef flags, std::ostream &messages,
                        StringRef /*targetName*/) {
  return getImpl().state->codelets.addFiles({path.cloneAsString()}, type, flags, &messages);
}

bool Graph::addCodelets(ArrayRef<std::string> paths, StringRef flags, StringRef /*targetName*/) {
  return getImpl().state->codelets.addFiles(paths, CodeletFileType::Auto, flags, nullptr);
}

void Graph::addCodelets(std::stringstream &source, StringRef flags, CodeletFileType type,
                        StringRef /*targetName*/) {
  getImpl().state->codelets.addText(source.str(), type, flags, nullptr);
}

void Graph::addCodelets(std::stringstream &source, StringRef flags, std::ostream &messages,
                        CodeletFileType type, StringRef /*targetName*/) {
  getImpl().state->codelets.addText(source.str(), type, flags, &messages);
}

bool Graph::hasCodelet(StringRef vertexClass) const { return getImpl().state->codelets.has(vertexClass); }

std::size_t Graph::getMaxFieldDim(StringRef vertexClass, StringRef field, unsigned dimension) const {
  const core::VertexClass &owner = getImpl().state->codelets.find(vertexClass);
  const core::Field &declared = owner.fields[owner.find(field)];
  if (dimension > (declared.isNested ? 1 : 0))
    core::fail<index_error>(owner.describe(declared), " has no dimension ", dimension);
  return declared.isNested && dimension == 0 ? declared.mostRows : declared.mostElements;
}

double Graph::getMaxVertexFieldValue(StringRef vertexClass, StringRef field) const {
  const core::VertexClass &owner = getImpl().state->codelets.find(vertexClass);
  return static_cast<double>(core::factsOf(owner.fields[owner.find(field)].scalarType).highest);
}

} // namespace poplar
