#include "compare/change_result.h"

#include <arrow/array/builder_binary.h>

#include "base/location.h"
#include "base/status.h"
#include "base/text.h"
#include "protocol/arrow_types.h"
#include "scan/read_ahead.h"

namespace upriver {

Type WithOurColumns(const Context& context, Type columns, const std::vector<Field>& ours) {
  for (const Field& field : ours) {
    if (Field* namesake = columns.Find(field.name)) {
      std::string name = namesake->name;
      while (columns.Find(name) != nullptr) name += "_1";
      context.Note(Format("the table's own column {} is called {} here", namesake->name, name));
      namesake->name = name;
    }
    columns.fields.push_back(field);
  }
  return columns;
}

ChangeResult::ChangeResult(const Context& context, Type columns, const std::vector<Field>& commit_columns) {
  std::vector<Field> ours = commit_columns;
  ours.insert(ours.begin(), kChangeType);
  columns_ = std::make_shared<Type>(WithOurColumns(context, std::move(columns), ours));
  schema_ = ToArrowSchema(*columns_);
}

Batch ChangeResult::Finish(std::vector<ArrayPtr> columns, std::int64_t rows, const Stamp& stamp) const {
  for (const auto& value : stamp)
    columns.push_back(Repeat(value, columns_->fields[columns.size()].type, rows));
  return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
}

Stream ChangeResult::Of(RowChanges changes, Stamp stamp) const {
  return MakeStream(schema_,
                    [self = *this, changes = std::move(changes), stamp = std::move(stamp),
                     change = std::optional<RowChange>()]() mutable -> Batch {
                      constexpr std::size_t kBatchRows = 32'768;
                      constexpr std::size_t kBatchBytes = 16 << 20;
                      std::vector<std::string> rows;
                      std::size_t bytes = 0;
                      arrow::StringBuilder types;
                      const auto add = [&](const std::string& row, std::string_view type) {
                        bytes += rows.emplace_back(row).size();
                        Check(types.Append(type));
                      };
                      while (rows.size() < kBatchRows && bytes < kBatchBytes) {
                        if (!change || change->count == 0) change = changes.Next();
                        if (!change) break;
                        --change->count;
                        if (change->before)
                          add(*change->before, change->after ? "update_preimage" : "delete");
                        if (change->after)
                          add(*change->after, change->before ? "update_postimage" : "insert");
                      }
                      if (rows.empty()) return nullptr;
                      std::vector<ArrayPtr> columns = changes.codec().Decode(rows);
                      columns.push_back(Unwrap(types.Finish()));
                      return self.Finish(std::move(columns), std::ssize(rows), stamp);
                    });
}

std::vector<Source::Part> ChangeResult::PartsOf(const SourcePtr& source, const std::string& change_type,
                                                const Stamp& commit_stamp) const {
  Stamp stamp;
  if (!change_type.empty()) stamp.emplace_back(change_type);
  for (const auto& value : commit_stamp) stamp.push_back(value);
  std::vector<Source::Part> parts = source->Plan(AllColumns(source->schema()), {});
  for (Source::Part& part : parts) {
    part = [self = *this, open = std::move(part), source, stamp] {
      return MakeStream(self.schema_, [self, rows = open(), stamp]() -> Batch {
        const Batch batch = Next(rows);
        return batch ? self.Finish(batch->columns(), batch->num_rows(), stamp) : nullptr;
      });
    };
  }
  return parts;
}

std::vector<Source::Part> ChangeResult::PartsOf(const TableHandle& table, const Comparison& comparison,
                                                const Stamp& stamp) const {
  std::vector<Source::Part> parts;
  const auto add = [&](const VersionRows& rows, const Alignment& alignment, const char* change_type) {
    if (rows.reads.empty()) return;
    std::ranges::move(PartsOf(alignment.Apply(rows.Source(table)), change_type, stamp),
                      std::back_inserter(parts));
  };
  add(comparison.rows.before, comparison.before, "delete");
  add(comparison.rows.after, comparison.after, "insert");
  return parts;
}

Stream ChangeResult::Read(const TableHandle& table, std::vector<Source::Part> parts) const {
  return MakeStream(schema_, ReadAhead(table.shared_context(), std::move(parts), IsRemote(table.root())));
}

ChangeResult::Stamp StampOf(Version version, Time timestamp) {
  return {Value(Int128{version}), Value(Int128{ToMillis(timestamp)} * 1000)};
}

Stream Primed(const Stream& stream) {
  return MakeStream(stream->schema(), [stream, first = Next(stream)]() mutable {
    return first ? std::exchange(first, nullptr) : Next(stream);
  });
}

}  // namespace upriver
