#include "protocol/column_path.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver {

std::string SparkName(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool starts_well = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0;
  return starts_well && std::ranges::all_of(name, is_plain) ? name : "`" + Join(Split(name, '`'), "``") + "`";
}

std::string PathText(const ColumnPath& path) {
  std::vector<std::string> parts(path.size());
  std::ranges::transform(path, parts.begin(), SparkName);
  return Join(parts, ".");
}

std::vector<std::string> PathTexts(const std::vector<ColumnPath>& paths) {
  std::vector<std::string> texts(paths.size());
  std::ranges::transform(paths, texts.begin(), PathText);
  return texts;
}

std::vector<const Field*> FieldsAlong(const Type& schema, const ColumnPath& path) {
  std::vector<const Field*> fields;
  for (const std::string& name : path) {
    const Type& parent = fields.empty() ? schema : fields.back()->type;
    if (!parent.is_nested()) {
      throw Error(ErrorCode::kInvalidArgument, Format("there is no column {}: '{}' is of type {}",
                                                      PathText(path), fields.back()->name, TypeName(parent)));
    }
    fields.push_back(&parent.Get(name));
  }
  return fields;
}

ColumnPath SpelledPath(const Type& schema, const ColumnPath& path) {
  ColumnPath spelled;
  for (const Field* field : FieldsAlong(schema, path)) spelled.push_back(field->name);
  return spelled;
}

bool IsWithin(const ColumnPath& path, const ColumnPath& outer) {
  return outer.size() <= path.size() &&
         std::equal(outer.begin(), outer.end(), path.begin(), EqualsIgnoreCase);
}

}  // namespace upriver
