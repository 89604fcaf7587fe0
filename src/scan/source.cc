#include "scan/source.h"

#include <numeric>

#include "base/status.h"
#include "protocol/arrow_types.h"
#include "scan/read_ahead.h"

namespace upriver {
namespace {

ArrowSchemaPtr SchemaOf(const Type& schema, const std::vector<int>& columns) {
  Type chosen{Type::kStruct};
  for (const int column : columns) chosen.fields.push_back(schema.fields.at(column));
  return ToArrowSchema(chosen);
}

class HeldBatches : public Source {
 public:
  HeldBatches(Type schema, std::vector<Batch> batches)
      : schema_(std::move(schema)), batches_(std::move(batches)) {}

  const Type& schema() const override { return schema_; }

  std::int64_t EstimatedRows() const override {
    std::int64_t rows = 0;
    for (const Batch& batch : batches_) rows += batch->num_rows();
    return rows;
  }

  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate&) const override {
    const ArrowSchemaPtr schema = SchemaOf(schema_, columns);
    std::vector<Part> parts;
    parts.reserve(batches_.size());
    for (const Batch& batch : batches_) {
      parts.emplace_back(
          [schema, chosen = Unwrap(batch->SelectColumns(columns))] { return StreamOf(schema, {chosen}); });
    }
    return parts;
  }

 private:
  Type schema_;
  std::vector<Batch> batches_;
};

}  // namespace

SourcePtr BatchesSource(Type schema, std::vector<Batch> batches) {
  return std::make_shared<HeldBatches>(std::move(schema), std::move(batches));
}

Stream ReadSource(const ContextPtr& context, const SourcePtr& source, const std::vector<int>& columns,
                  const Predicate& predicate) {
  auto next = ReadAhead(context, source->Plan(columns, predicate), source->is_remote());
  // The parts may refer to the source, so it is held, and destroyed after them.
  return MakeStream(SchemaOf(source->schema(), columns),
                    [held = std::pair(source, std::move(next))] { return held.second(); });
}

std::vector<int> AllColumns(const Type& schema) {
  std::vector<int> columns(schema.fields.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace upriver
