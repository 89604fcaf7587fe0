#pragma once

#include <arrow/type_fwd.h>

#include <unordered_map>

#include "base/name_index.h"
#include "base/stream.h"
#include "protocol/properties.h"
#include "protocol/schema.h"

namespace upriver {

/// The fields of a struct or a file as some engine stored them, for looking up many.
class StoredFieldIndex {
 public:
  StoredFieldIndex(const arrow::FieldVector& stored, ColumnMapping mapping);

  /// The index of the field that holds `wanted`: by id, or by physical name in any letter case. -1 if there
  /// is none. Fields without mapping metadata, such as `_change_type`, always go by name.
  int Find(const Field& wanted) const;

 private:
  ColumnMapping mapping_;
  bool is_empty_;
  NameIndex names_;
  std::unordered_map<std::int64_t, int> ids_;
};

/// Turns an array as some engine stored it into `ToArrow(type)`: matches nested fields, fills absent ones
/// with NULL, and widens types. Throws kInvalidArgument rather than change a value.
ArrayPtr Conform(const ArrayPtr& stored, const Type& type, ColumnMapping mapping = ColumnMapping::kNone);
Batch Conform(const Batch& stored, const Type& schema, const ArrowSchemaPtr& arrow_schema,
              ColumnMapping mapping = ColumnMapping::kNone);
/// Any Arrow stream, in the Arrow forms of Delta's types. Columns keep their names and order.
Stream ConformStream(const Stream& stream);

}  // namespace upriver
