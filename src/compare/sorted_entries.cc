#include "compare/sorted_entries.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace upriver {
namespace {

using Reader = SortedEntries::Reader;

std::function<Reader()> SortInMemory(const Batch& batch) {
  const auto entries = std::static_pointer_cast<arrow::BinaryArray>(batch->column(0));
  const auto sorted = std::make_shared<std::vector<std::string_view>>(entries->length());
  for (std::int64_t i = 0; i < entries->length(); ++i) (*sorted)[i] = entries->GetView(i);
  std::sort(sorted->begin(), sorted->end());
  return [entries, sorted] {
    return [entries, sorted, at = std::size_t{0}]() mutable {
      return at < sorted->size() ? std::optional((*sorted)[at++]) : std::nullopt;
    };
  };
}

std::function<Reader()> SortInEngine(const Queries& queries, const Stream& entries) {
  return [queries, query = Format("SELECT entry FROM {} ORDER BY entry", queries.Store(entries))] {
    return [sorted = queries.Run(query), held = std::shared_ptr<arrow::BinaryArray>(),
            at = std::int64_t{0}]() mutable -> std::optional<std::string_view> {
      while (!held || at == held->length()) {
        const Batch batch = Next(sorted);
        if (!batch) return std::nullopt;
        held = std::static_pointer_cast<arrow::BinaryArray>(batch->column(0));
        at = 0;
      }
      return held->GetView(at++);
    };
  };
}

}  // namespace

std::int64_t MemoryShare(const Context& context, int shares, std::int64_t most_bytes) {
  const std::int64_t limit = context.options().memory_limit_bytes;
  return limit > 0 ? std::min(limit / shares, most_bytes) : most_bytes;
}

SortedEntries::SortedEntries(const TableHandle& table, const std::function<bool(const Sink&)>& produce) {
  const Context& context = table.context();
  const ArrowSchemaPtr schema = arrow::schema({arrow::field("entry", arrow::binary())});
  arrow::BinaryBuilder builder;
  const Sink sink = [&](std::initializer_list<std::string_view> pieces) {
    Check(builder.AppendEmptyValue());
    for (const std::string_view piece : pieces) Check(builder.ExtendCurrent(piece));
  };
  bool has_more = true;
  const auto gather = [&](std::int64_t bytes) {
    while (has_more && builder.value_data_length() + builder.length() * 16 <= bytes) {
      context.ThrowIfCancelled();
      has_more = produce(sink);
    }
    const ArrayPtr entries = Unwrap(builder.Finish());
    return arrow::RecordBatch::Make(schema, entries->length(), {entries});
  };
  Batch first = gather(MemoryShare(context, 16, 64 << 20));
  if (!has_more) {
    open_ = SortInMemory(first);
    return;
  }
  // This borrows local variables, which is safe because the engine reads it to its end before returning.
  const Stream entries = MakeStream(schema, [&]() -> Batch {
    if (first) return std::move(first);
    return has_more ? gather(1 << 20) : nullptr;
  });
  open_ = SortInEngine(Queries(table), entries);
}

}  // namespace upriver
