#include "Codelets.hpp"

#include "Text.hpp"
#include "Types.hpp"

namespace poplar {
namespace core {
namespace {

// As ipusim's compiler calls them. It goes by the suffix for an empty one.
const char *kindOfFile(CodeletFileType type) {
  static const char *const kinds[] = {"plain assembly", "assembly", "c", "c++", "ir", "object", ""};
  return kinds[static_cast<int>(type)];
}

VertexClass declaredClass(const Json &declaration) {
  VertexClass declared{declaration["name"].asString(), {}, 0};
  for (const Json &each : declaration["fields"].asVector()) {
    const Field &field = declared.fields.emplace_back(
        Field{each["name"].asString(), each["type"].asString(), typeOfDtype(each["dtype"].asString()),
              each["element_bytes"].asUint(), each["is_struct"].asBool(), each["is_plain"].asBool(),
              each["is_written"].asBool(), each["is_member"].asBool(), each["is_nested"].asBool(),
              each["has_scalar_rows"].asBool(), each["most_rows"].asUint(), each["most_elements"].asUint(),
              declared.memberBytes, static_cast<int>(each["metadata_field"].asInt())});
    declared.memberBytes += field.isMember ? field.elementBytes * field.mostElements : 0;
  }
  return declared;
}

} // namespace

unsigned VertexClass::find(StringRef field) const {
  for (unsigned number = 0; number < fields.size(); ++number)
    if (fields[number].name == field)
      return number;
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field &each : fields)
    names.push_back(each.name);
  fail<unknown_field>(name, " has no field ", inQuotes(field), suggestion(field, names));
}

std::string VertexClass::describe(const Field &field) const {
  return "field " + inQuotes(field.name) + " of " + name;
}

Channel &Codelets::opened() {
  if (!channel) {
    channel = std::make_unique<Channel>();
    channel->send({"codelets", arch});
  }
  return *channel;
}

void Codelets::compile(const JsonList &request, ArrayRef<std::string_view> parts, std::ostream *messages) {
  try {
    opened().ask(request, parts);
  } catch (const graph_program_compilation_error &error) {
    if (messages)
      *messages << error.what() << '\n';
    throw;
  }
}

bool Codelets::addFiles(ArrayRef<std::string> paths, CodeletFileType type, StringRef flags,
                        std::ostream *messages) {
  const std::lock_guard lock(mutex);
  const std::string directory = workingDirectory();
  const std::string key = jsonText(JsonList{directory, jsonList(paths), flags.cloneAsString()});
  if (files.count(key))
    return false;
  compile({"add_files", jsonList(paths), kindOfFile(type), flags.cloneAsString(), directory}, {}, messages);
  return files.insert(key).second;
}

void Codelets::addText(const std::string &source, CodeletFileType type, StringRef flags,
                       std::ostream *messages) {
  const std::lock_guard lock(mutex);
  compile({"add_text", kindOfFile(type), flags.cloneAsString(), workingDirectory()}, {source}, messages);
}

bool Codelets::has(StringRef vertexClass) {
  const std::lock_guard lock(mutex);
  return spellings.count(vertexClass) ||
         opened().ask({"has_vertex", vertexClass.cloneAsString()}).head[1].asBool();
}

const VertexClass &Codelets::find(StringRef vertexClass) {
  const std::lock_guard lock(mutex);
  std::string spelling = vertexClass;
  if (const auto known = spellings.find(spelling); known != spellings.end())
    return *known->second;
  VertexClass declared = declaredClass(opened().ask({"declaration", spelling}).head[1]);
  const std::string name = declared.name;
  return *(spellings[std::move(spelling)] = &classes.try_emplace(name, std::move(declared)).first->second);
}

unsigned Codelets::channelNumber() {
  const std::lock_guard lock(mutex);
  return opened().ask({"number"}).head[1].asUint();
}

} // namespace core

CodeletFileType getCodeletFileType(const char *path) {
  static const std::map<std::string, CodeletFileType> suffixes = {
      {".s", CodeletFileType::PreprocessedAsmSource},
      {".S", CodeletFileType::AsmSource},
      {".c", CodeletFileType::CSource},
      {".ll", CodeletFileType::IrSource},
      {".gp", CodeletFileType::Object}};
  const char *suffix = std::strrchr(path, '.');
  const auto found = suffixes.find(suffix ? suffix : "");
  return found == suffixes.end() ? CodeletFileType::CppSource : found->second;
}

} // namespace poplar
