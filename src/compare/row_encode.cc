#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>

#include <algorithm>

#include "base/status.h"
#include "compare/cell_format.h"
#include "compare/row_codec.h"
#include "protocol/arrow_types.h"

namespace upriver {
namespace {

using namespace cell_format;

/// A string for each row, end to end.
struct Strings {
  std::shared_ptr<arrow::Buffer> bytes;
  std::vector<std::int32_t> offsets;
};

Strings EncodeColumns(const std::vector<ArrayPtr>& arrays, const std::vector<Field>& fields,
                      std::int64_t rows);

Strings Allocate(const std::vector<std::int64_t>& sizes) {
  Strings strings;
  strings.offsets.resize(sizes.size() + 1);
  std::int64_t total = 0;
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    total += sizes[row];
    strings.offsets[row + 1] = static_cast<std::int32_t>(total);
  }
  if (total > INT32_MAX) {
    throw Error(ErrorCode::kUnsupported, "cannot compare rows so large that one batch of them exceeds 2 GiB");
  }
  strings.bytes = Unwrap(arrow::AllocateBuffer(total));
  return strings;
}

bool NeedsEscape(char byte) { return static_cast<unsigned char>(byte) <= kEscape; }

Strings Escape(const arrow::BinaryArray& array) {
  std::vector<std::int64_t> sizes(array.length());
  for (std::int64_t row = 0; row < array.length(); ++row) {
    sizes[row] = array.value_length(row) + std::ranges::count_if(array.GetView(row), NeedsEscape);
  }
  Strings escaped = Allocate(sizes);
  char* out = escaped.bytes->mutable_data_as<char>();
  for (std::int64_t row = 0; row < array.length(); ++row) {
    for (const char byte : array.GetView(row)) {
      if (NeedsEscape(byte)) *out++ = kEscape;
      *out++ = NeedsEscape(byte) ? static_cast<char>(byte + 1) : byte;
    }
  }
  return escaped;
}

/// Encodes one column, a pass at a time. All that is not of fixed width is first reduced to a string per row.
class Column {
 public:
  Column(const ArrayPtr& array, const Type& type)
      : array_(*array), kind_(type.kind), has_nulls_(array->null_count() > 0) {
    if (kind_ == Type::kString || kind_ == Type::kBinary) {
      ReduceBytes(static_cast<const arrow::BinaryArray&>(array_));
    } else if (kind_ == Type::kStruct || kind_ == Type::kVariant) {
      const Type& layout = kind_ == Type::kVariant ? VariantLayout() : type;
      Own(EncodeColumns(static_cast<const arrow::StructArray&>(array_).fields(), layout.fields,
                        array_.length()));
      end_size_ = 0;
    } else if (kind_ == Type::kArray || kind_ == Type::kMap) {
      ReduceList(static_cast<const arrow::ListArray&>(array_),
                 kind_ == Type::kMap ? Field{.type = Type::Struct(type.fields)} : type.fields[0]);
    }
  }

  void Measure(std::vector<std::int64_t>& sizes) const {
    std::int64_t width = 0;
    const bool is_fixed = VisitFixed(kind_, [&](auto zero) { width = sizeof zero; });
    for (std::int64_t row = 0; row < std::ssize(sizes); ++row) {
      sizes[row] += IsNull(row) ? 1 : 1 + (is_fixed ? width : offsets_[row + 1] - offsets_[row] + end_size_);
    }
  }

  /// Writes each row's cell at its cursor, and moves the cursor past it.
  void Write(std::vector<char*>& cursors) const {
    if (kind_ == Type::kBoolean) {
      const auto& flags = static_cast<const arrow::BooleanArray&>(array_);
      return WriteEach(cursors, [&](std::int64_t row, char* out) {
        Put<std::int8_t>(flags.Value(row) ? 1 : 0, out);
        return out + 1;
      });
    }
    if (VisitFixed(kind_, [&]<typename T>(T) { WriteFixed<T>(cursors); })) return;
    WriteEach(cursors, [bytes = bytes_, offsets = offsets_, end = end_size_](std::int64_t row, char* out) {
      out = std::copy(bytes + offsets[row], bytes + offsets[row + 1], out);
      if (end > 0) *out++ = kEnd;
      return out;
    });
  }

 private:
  bool IsNull(std::int64_t row) const { return has_nulls_ && array_.IsNull(row); }

  void Own(Strings strings) {
    owned_ = std::move(strings);
    bytes_ = owned_.bytes->data_as<char>();
    offsets_ = owned_.offsets.data();
  }

  void ReduceBytes(const arrow::BinaryArray& array) {
    bytes_ = reinterpret_cast<const char*>(array.raw_data());
    offsets_ = array.raw_value_offsets();
    const auto size = static_cast<std::size_t>(array.total_values_length());
    const std::string_view all(size > 0 ? bytes_ + offsets_[0] : "", size);
    if (all.find(kEnd) != std::string_view::npos || all.find(kEscape) != std::string_view::npos) {
      Own(Escape(array));
    }
  }

  void ReduceList(const arrow::ListArray& list, const Field& element) {
    const std::int64_t first = list.value_offset(0);
    const std::int64_t count = list.value_offset(list.length()) - first;
    const Strings elements = EncodeColumns({list.values()->Slice(first, count)}, {element}, count);
    Strings lists{elements.bytes};
    for (std::int64_t row = 0; row <= list.length(); ++row) {
      lists.offsets.push_back(elements.offsets[list.value_offset(row) - first]);
    }
    Own(std::move(lists));
  }

  template <typename T>
  void WriteFixed(std::vector<char*>& cursors) const {
    const char* values = array_.data()->GetValues<char>(1, array_.offset() * std::int64_t{sizeof(T)});
    WriteEach(cursors, [values](std::int64_t row, char* out) {
      T value;
      std::memcpy(&value, values + row * sizeof value, sizeof value);
      Put(value, out);
      return out + sizeof value;
    });
  }

  template <typename WriteValue>
  void WriteEach(std::vector<char*>& cursors, const WriteValue write) const {
    std::int64_t row = 0;
    for (char*& cursor : cursors) {
      char* out = cursor;
      const bool is_null = IsNull(row);
      *out++ = is_null ? kNull : kPresent;
      cursor = is_null ? out : write(row, out);
      ++row;
    }
  }

  const arrow::Array& array_;
  Type::Kind kind_;
  bool has_nulls_;
  Strings owned_;
  const char* bytes_ = nullptr;
  const std::int32_t* offsets_ = nullptr;
  int end_size_ = 1;
};

Strings EncodeColumns(const std::vector<ArrayPtr>& arrays, const std::vector<Field>& fields,
                      std::int64_t rows) {
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size() && rows > 0; ++i) columns.emplace_back(arrays[i], fields[i].type);
  std::vector<std::int64_t> sizes(rows);
  for (const Column& column : columns) column.Measure(sizes);
  Strings encoded = Allocate(sizes);
  std::vector<char*> cursors(rows);
  char* const bytes = encoded.bytes->mutable_data_as<char>();
  for (std::int64_t row = 0; row < rows; ++row) cursors[row] = bytes + encoded.offsets[row];
  for (const Column& column : columns) column.Write(cursors);
  return encoded;
}

}  // namespace

ArrayPtr RowCodec::Encode(const arrow::RecordBatch& batch) const {
  std::vector<ArrayPtr> arrays;
  for (const int column : layout_->order) arrays.push_back(batch.column(column));
  Strings rows = EncodeColumns(arrays, fields(), batch.num_rows());
  return std::make_shared<arrow::BinaryArray>(batch.num_rows(),
                                              arrow::Buffer::FromVector(std::move(rows.offsets)), rows.bytes);
}

}  // namespace upriver
