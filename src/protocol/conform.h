#pragma once

#include <arrow/type_fwd.h>

#include "base/stream.h"
#include "protocol/properties.h"
#include "protocol/schema.h"

namespace upriver {

/// The index among `stored` of the field that holds `wanted`: by id, or by physical name in any letter case.
/// -1 if there is none. Fields without mapping metadata, such as `_change_type`, always go by name.
int FindStoredField(const arrow::FieldVector& stored, const Field& wanted, ColumnMapping mapping);

/// Turns an array as some engine stored it into `ToArrow(type)`: matches nested fields, fills absent ones
/// with NULL, and widens types. Throws kInvalidArgument rather than change a value.
ArrayPtr Conform(const ArrayPtr& stored, const Type& type, ColumnMapping mapping = ColumnMapping::kNone);
Batch Conform(const Batch& stored, const Type& schema, const ArrowSchemaPtr& arrow_schema,
              ColumnMapping mapping = ColumnMapping::kNone);
/// Any Arrow stream, in the Arrow forms of Delta's types. Columns keep their names and order.
Stream ConformStream(const Stream& stream);

}  // namespace upriver
