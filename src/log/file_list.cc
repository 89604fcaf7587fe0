#include "log/file_list.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>

#include <arrow/util/byte_size.h>
#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "log/key_set.h"
#include "protocol/arrow_types.h"
#include "protocol/file_key.h"

namespace upriver {
namespace {

bool Has(const ArrayPtr& array, std::int64_t row) { return array && array->IsValid(row); }

std::string_view TextAt(const ArrayPtr& array, std::int64_t row) {
  return Has(array, row) ? static_cast<const arrow::StringArray&>(*array).GetView(row) : std::string_view();
}

template <typename Array = arrow::Int64Array>
std::optional<std::int64_t> NumberAt(const ArrayPtr& array, std::int64_t row) {
  return Has(array, row) ? std::optional<std::int64_t>(static_cast<const Array&>(*array).Value(row))
                         : std::nullopt;
}

StringPairs PairsAt(const ArrayPtr& array, std::int64_t row) {
  StringPairs pairs;
  if (!Has(array, row)) return pairs;
  const auto& map = static_cast<const arrow::MapArray&>(*array);
  for (std::int64_t i = map.value_offset(row); i < map.value_offset(row + 1); ++i) {
    pairs.emplace_back(TextAt(map.keys(), i), std::nullopt);
    if (map.items()->IsValid(i)) pairs.back().second = TextAt(map.items(), i);
  }
  return pairs;
}

void AppendPairs(arrow::MapBuilder& map, const StringPairs& pairs) {
  Check(map.Append());
  auto& values = static_cast<arrow::StringBuilder&>(*map.item_builder());
  for (const auto& [key, value] : pairs) {
    Check(static_cast<arrow::StringBuilder&>(*map.key_builder()).Append(key));
    Check(value ? values.Append(*value) : values.AppendNull());
  }
}

void AppendDeletionVector(arrow::StructBuilder& builder, const DeletionVector& vector) {
  auto& offset = static_cast<arrow::Int32Builder&>(*builder.child(2));
  Check(builder.Append());
  Check(static_cast<arrow::StringBuilder&>(*builder.child(0)).Append(&vector.storage_type, 1));
  Check(static_cast<arrow::StringBuilder&>(*builder.child(1)).Append(vector.path_or_inline));
  Check(vector.offset ? offset.Append(*vector.offset) : offset.AppendNull());
  Check(static_cast<arrow::Int32Builder&>(*builder.child(3)).Append(vector.size_bytes));
  Check(static_cast<arrow::Int64Builder&>(*builder.child(4)).Append(vector.cardinality));
}

}  // namespace

Type FileColumns::TypeOf(FileAction action) {
  const Type text{Type::kString};
  const Type number{Type::kLong};
  return Type::Struct({{"path", text},
                       {"partitionValues", Type::Map(text, text)},
                       {"size", number},
                       {action == FileAction::kAdd ? "modificationTime" : "deletionTimestamp", number},
                       {"dataChange", {Type::kBoolean}},
                       {"stats", text},
                       {"tags", Type::Map(text, text)},
                       {"deletionVector", Type::Struct({{"storageType", text},
                                                        {"pathOrInlineDv", text},
                                                        {"offset", {Type::kInteger}},
                                                        {"sizeInBytes", {Type::kInteger}},
                                                        {"cardinality", number}})},
                       {"baseRowId", number},
                       {"defaultRowCommitVersion", number},
                       {"clusteringProvider", text},
                       {kOtherMembersField, text},
                       {kOtherMembersField + "OfDeletionVector", text}});
}

std::string_view FileColumns::path(std::int64_t row) const { return TextAt(arrays[kPath], row); }
std::int64_t FileColumns::size_bytes(std::int64_t row) const {
  return NumberAt(arrays[kSize], row).value_or(-1);
}
Time FileColumns::time(std::int64_t row) const {
  return FromMillis(NumberAt(arrays[kTime], row).value_or(0));
}
std::string_view FileColumns::stats(std::int64_t row) const { return TextAt(arrays[kStats], row); }

std::optional<std::string_view> FileColumns::partition_value(std::int64_t row,
                                                             std::string_view physical_name) const {
  if (!Has(arrays[kPartitionValues], row)) return std::nullopt;
  const auto& map = static_cast<const arrow::MapArray&>(*arrays[kPartitionValues]);
  for (std::int64_t i = map.value_offset(row); i < map.value_offset(row + 1); ++i) {
    const std::string_view key = TextAt(map.keys(), i);
    if (map.items()->IsValid(i) && (key == physical_name || EqualsIgnoreCase(key, physical_name)))
      return TextAt(map.items(), i);
  }
  return std::nullopt;
}

bool FileColumns::may_have_deletion_vector(std::int64_t row) const {
  return Has(arrays[kDeletionVector], row);
}

std::optional<DeletionVector> FileColumns::deletion_vector(std::int64_t row) const {
  if (!may_have_deletion_vector(row)) return std::nullopt;
  const auto& fields = static_cast<const arrow::StructArray&>(*arrays[kDeletionVector]);
  const std::string_view type = TextAt(fields.field(0), row);
  if (type.empty()) return std::nullopt;  // Some writers store "none" as a struct of empty values.
  return DeletionVector{type[0],
                        std::string(TextAt(fields.field(1), row)),
                        NumberAt<arrow::Int32Array>(fields.field(2), row),
                        NumberAt<arrow::Int32Array>(fields.field(3), row).value_or(0),
                        NumberAt(fields.field(4), row).value_or(0),
                        std::string(TextAt(arrays[kOtherVectorMembers], row))};
}

std::int64_t FileColumns::deleted_rows(std::int64_t row) const {
  if (!may_have_deletion_vector(row)) return 0;
  const auto vector = deletion_vector(row);
  return vector ? vector->cardinality : 0;
}

std::string_view FileColumns::key(std::int64_t row, std::string& scratch) const {
  if (!may_have_deletion_vector(row)) return FileKey(path(row), nullptr, scratch);
  const auto vector = deletion_vector(row);
  return FileKey(path(row), vector ? &*vector : nullptr, scratch);
}

DataFile FileColumns::Get(std::int64_t row) const {
  return {.path = std::string(path(row)),
          .partition_values = PairsAt(arrays[kPartitionValues], row),
          .size_bytes = size_bytes(row),
          .time = time(row),
          .data_change = NumberAt<arrow::BooleanArray>(arrays[kDataChange], row) != 0,
          .stats = std::string(stats(row)),
          .tags = PairsAt(arrays[kTags], row),
          .deletion_vector = deletion_vector(row),
          .base_row_id = NumberAt(arrays[kBaseRowId], row),
          .default_row_commit_version = NumberAt(arrays[kDefaultRowCommitVersion], row),
          .clustering_provider = std::string(TextAt(arrays[kClusteringProvider], row)),
          .other_members = std::string(TextAt(arrays[kOtherMembers], row))};
}

FileColumnsBuilder::FileColumnsBuilder() = default;
FileColumnsBuilder::~FileColumnsBuilder() = default;

/// A column comes into being with its first value, and catches up on NULLs with each.
template <typename Builder>
Builder& FileColumnsBuilder::At(FileColumns::Column column) {
  auto& builder = builders_[column];
  if (!builder)
    builder = Unwrap(arrow::MakeBuilder(ToArrow(FileColumns::TypeOf(FileAction::kAdd).fields[column].type)));
  if (builder->length() < length_) Check(builder->AppendNulls(length_ - builder->length()));
  return static_cast<Builder&>(*builder);
}

void FileColumnsBuilder::Add(const DataFile& file) {
  using enum FileColumns::Column;
  Check(At<arrow::StringBuilder>(kPath).Append(file.path));
  Check(At<arrow::Int64Builder>(kTime).Append(ToMillis(file.time)));
  if (file.size_bytes >= 0) Check(At<arrow::Int64Builder>(kSize).Append(file.size_bytes));
  if (!file.data_change) Check(At<arrow::BooleanBuilder>(kDataChange).Append(false));
  if (!file.partition_values.empty())
    AppendPairs(At<arrow::MapBuilder>(kPartitionValues), file.partition_values);
  if (!file.stats.empty()) Check(At<arrow::StringBuilder>(kStats).Append(file.stats));
  if (!file.tags.empty()) AppendPairs(At<arrow::MapBuilder>(kTags), file.tags);
  if (file.deletion_vector)
    AppendDeletionVector(At<arrow::StructBuilder>(kDeletionVector), *file.deletion_vector);
  if (file.base_row_id) Check(At<arrow::Int64Builder>(kBaseRowId).Append(*file.base_row_id));
  if (const auto& version = file.default_row_commit_version)
    Check(At<arrow::Int64Builder>(kDefaultRowCommitVersion).Append(*version));
  if (!file.clustering_provider.empty())
    Check(At<arrow::StringBuilder>(kClusteringProvider).Append(file.clustering_provider));
  if (!file.other_members.empty()) Check(At<arrow::StringBuilder>(kOtherMembers).Append(file.other_members));
  if (file.deletion_vector && !file.deletion_vector->other_members.empty())
    Check(At<arrow::StringBuilder>(kOtherVectorMembers).Append(file.deletion_vector->other_members));
  ++length_;
}

FileColumns FileColumnsBuilder::Finish() {
  FileColumns columns;
  for (int i = 0; i < FileColumns::kCount; ++i) {
    if (builders_[i])
      columns.arrays[i] = Unwrap(At<arrow::ArrayBuilder>(static_cast<FileColumns::Column>(i)).Finish());
  }
  builders_ = {};
  length_ = 0;
  return columns;
}

std::int64_t FileList::size() const {
  std::int64_t count = 0;
  for (const FileColumns& chunk : chunks) count += std::ssize(chunk.rows);
  return count;
}

std::int64_t FileList::size_bytes() const {
  std::int64_t bytes = 0;
  for (const FileColumns& chunk : chunks) {
    for (const std::int32_t row : chunk.rows) bytes += chunk.size_bytes(row);
  }
  return bytes;
}

std::int64_t FileList::MemoryBytes() const {
  std::int64_t bytes = 0;
  for (const FileColumns& chunk : chunks) {
    for (const ArrayPtr& array : chunk.arrays) bytes += array ? arrow::util::TotalBufferSize(*array) : 0;
  }
  return bytes;
}

void FileList::ForEach(const std::function<void(DataFile)>& visit) const {
  for (const FileColumns& chunk : chunks) {
    for (const std::int32_t row : chunk.rows) visit(chunk.Get(row));
  }
}

std::vector<DataFile> FileList::ToVector() const {
  std::vector<DataFile> files;
  files.reserve(size());
  ForEach([&](DataFile file) { files.push_back(std::move(file)); });
  return files;
}

FileList FileList::Where(int threads,
                         const std::function<bool(const FileColumns&, std::int64_t)>& keep) const {
  constexpr std::int64_t kWorthThreads = 2000;
  FileList out = *this;
  ParallelFor(chunks.size(), size() < kWorthThreads ? 1 : threads, [&](std::size_t i) {
    std::erase_if(out.chunks[i].rows, [&](std::int32_t row) { return !keep(chunks[i], row); });
  });
  std::erase_if(out.chunks, [](const FileColumns& chunk) { return chunk.rows.empty(); });
  return out;
}

FileList FileList::Without(const FileList& other, int threads) const {
  KeySet keys(other.size());
  std::string scratch;
  for (const FileColumns& chunk : other.chunks) {
    for (const std::int32_t row : chunk.rows) {
      const std::string_view key = chunk.key(row, scratch);
      keys.Insert(key, key.data() == scratch.data());
    }
  }
  return Where(threads, [&](const FileColumns& chunk, std::int64_t row) {
    std::string own_scratch;
    return !keys.Contains(chunk.key(row, own_scratch));
  });
}

}  // namespace upriver
