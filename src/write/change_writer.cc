#include "write/change_writer.h"

#include <arrow/type.h>

#include "protocol/arrow_types.h"
#include "protocol/value.h"

namespace upriver {

ChangeWriter::ChangeWriter(TableHandle table, DefinitionPtr definition, bool parallel)
    : columns_(definition->schema().fields.size()),
      writer_(std::move(table), std::move(definition), {FileAction::kChange, {type_field_}, parallel}) {}

void ChangeWriter::Write(const Batch& batch, const std::string& change_type) {
  arrow::FieldVector fields = batch->schema()->fields();
  arrow::ArrayVector columns = batch->columns();
  fields.resize(columns_);
  columns.resize(columns_);
  fields.push_back(ToArrow(type_field_));
  columns.push_back(Repeat(change_type, type_field_.type, batch->num_rows()));
  writer_.Write(arrow::RecordBatch::Make(arrow::schema(fields), batch->num_rows(), std::move(columns)));
}

}  // namespace upriver
