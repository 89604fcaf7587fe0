#include "write/identity.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "protocol/value.h"

namespace upriver {
namespace {

/// The first of start, start + step, ... that lies beyond the mark.
Int128 NextValue(const Field& field) {
  const Int128 start = field.Number(kIdentityStartKey).value_or(1);
  const Int128 step = field.Number(kIdentityStepKey).value_or(1);
  const auto mark = field.Number(kIdentityMarkKey);
  if (step == 0)
    throw Error(ErrorCode::kCorrupt, Format("the identity column '{}' has a step of 0", field.name));
  if (!mark || (step > 0 ? *mark < start : *mark > start)) return start;
  return start + ((*mark - start) / step + 1) * step;
}

void KeepFurtherMarks(Type& schema, const Type& other) {
  for (Field& field : schema.fields) {
    if (!IsIdentity(field)) continue;
    for (const Field& candidate : other.fields) {
      const auto mark = candidate.Number(kIdentityMarkKey);
      const bool is_same =
          PhysicalName(candidate, ColumnMapping::kName) == PhysicalName(field, ColumnMapping::kName) ||
          EqualsIgnoreCase(candidate.name, field.name);
      if (!mark || !is_same) continue;
      const auto old = field.Number(kIdentityMarkKey);
      const std::int64_t reached = old.value_or(field.Number(kIdentityStartKey).value_or(1));
      const bool is_further = field.Number(kIdentityStepKey) > 0 ? *mark >= reached : *mark <= reached;
      if (is_further) field.metadata[kIdentityMarkKey] = std::to_string(*mark);
    }
  }
}

}  // namespace

Batch IdentityValues::Fill(Batch batch) {
  for (int i = 0; i < std::ssize(schema_.fields); ++i) {
    Field& field = schema_.fields[i];
    const ArrayPtr given = batch->column(i);
    if (!IsIdentity(field) || given->null_count() == 0) continue;
    const std::int64_t step = field.Number(kIdentityStepKey).value_or(1);
    Int128 next = NextValue(field);
    arrow::Int64Builder values;
    for (const std::optional<std::int64_t> value : static_cast<const arrow::Int64Array&>(*given)) {
      if (!value && (next > INT64_MAX || next < INT64_MIN)) {
        throw Error(ErrorCode::kConstraint,
                    Format("the identity column '{}' has run out of values", field.name),
                    "nothing was committed");
      }
      Check(values.Append(value.value_or(static_cast<std::int64_t>(next))));
      if (!value) next += step;
    }
    field.metadata[kIdentityMarkKey] = std::to_string(static_cast<std::int64_t>(next - step));
    batch = Unwrap(batch->SetColumn(i, batch->schema()->field(i), Unwrap(values.Finish())));
  }
  return batch;
}

DefinitionPtr IdentityValues::Moved() const {
  if (schema_ == table_->schema()) return table_;
  Metadata metadata = table_->metadata();
  metadata.schema_json = SchemaJson(schema_);
  return std::make_shared<TableDefinition>(table_->protocol(), std::move(metadata));
}

void RequireInsertable(const Field& field) {
  if (!IsIdentity(field) || PropertyOr(field.metadata, kIdentityExplicitKey, "false") == "true") return;
  throw Error(ErrorCode::kConstraint,
              Format("the column '{}' is GENERATED ALWAYS AS IDENTITY, so it takes no values", field.name),
              "leave it out");
}

void KeepIdentityMarks(Type& schema, const TableDefinition& current) {
  KeepFurtherMarks(schema, current.schema());
}

void KeepIdentityMarksOfLog(Type& schema, const TableHandle& table, Version first) {
  if (std::ranges::none_of(schema.fields, IsIdentity)) return;
  const std::vector<LogFile> commits = table.log().List(ListDetail::kNames, first).commits;
  ProgressMeter progress(table.context(), "reading commits", std::ssize(commits));
  std::mutex mutex;
  ParallelFor(commits.size(), table.io_threads(), [&](std::size_t i) {
    try {
      const std::optional<Metadata> metadata = table.log().ReadCommit(commits[i]).metadata;
      if (metadata && !metadata->schema_json.empty()) {
        const Type then = ParseSchema(metadata->schema_json);
        const std::lock_guard lock(mutex);
        KeepFurtherMarks(schema, then);
      }
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      table.context().Warn(Format("cannot tell which identity values version {} issued: {}",
                                  commits[i].version, error.what()));
    }
    progress.Advance();
  });
}

}  // namespace upriver
