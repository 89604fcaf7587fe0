#include "parquet/flat_column.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/util.h>
#include <arrow/buffer_builder.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "base/status.h"
#include "parquet/page_values.h"
#include "protocol/value.h"

namespace upriver {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;
using Bytes = std::shared_ptr<arrow::Buffer>;
using Pages = std::unique_ptr<parquet::PageReader>;
using StringPages = PageValues<parquet::ByteArrayType>;

/// The rows of one array so far. Its bitmap costs nothing until there is a NULL.
class Validity {
 public:
  std::int64_t rows() const { return rows_; }

  void Append(const PageStep& step, std::int64_t first, std::int64_t count) {
    if (step.has_nulls()) {
      Check(bits_.Append(rows_ - bits_.length(), true));
      Check(bits_.Reserve(count));
      bits_.UnsafeAppend(reinterpret_cast<const std::uint8_t*>(step.present.data()), first, count);
    }
    rows_ += count;
  }

  ArrayPtr Finish(const ArrowType& type, arrow::BufferVector buffers) {
    const std::int64_t nulls = bits_.false_count();
    if (nulls > 0) Check(bits_.Append(rows_ - bits_.length(), true));
    buffers.insert(buffers.begin(), nulls > 0 ? Unwrap(bits_.Finish()) : nullptr);
    return arrow::MakeArray(arrow::ArrayData::Make(type, rows_, std::move(buffers), nulls));
  }

 private:
  std::int64_t rows_ = 0;
  arrow::TypedBufferBuilder<bool> bits_;
};

/// `decode` takes a step, and writes a `T` for each of its rows.
template <typename T, typename Physical, typename Decode>
ArrayPtr ReadNumbers(PageValues<Physical>& pages, const ArrowType& type, std::int64_t rows,
                     const Decode& decode) {
  if (!pages.HasNext()) return nullptr;
  const Bytes buffer = Unwrap(arrow::AllocateBuffer(rows * std::int64_t{sizeof(T)}));
  PageStep step;
  Validity valid;
  while (valid.rows() < rows && pages.HasNext()) {
    pages.Advance(rows - valid.rows(), step);
    decode(step, buffer->mutable_data_as<T>() + valid.rows());
    valid.Append(step, 0, step.rows);
  }
  return valid.Finish(type, {buffer});
}

template <typename Physical>
ColumnArrays NumberColumn(const parquet::ColumnDescriptor& column, Pages stored, const ArrowType& type,
                          std::int64_t rows) {
  return [pages = std::make_shared<PageValues<Physical>>(column, std::move(stored)), type, rows] {
    return ReadNumbers<typename Physical::c_type>(
        *pages, type, rows, [&](const PageStep& step, auto* out) { pages->ReadValues(step, out); });
  };
}

Int128 Unscaled(std::int64_t stored, int) { return stored; }

/// Big-endian and signed. A NULL has no bytes.
Int128 Unscaled(parquet::FixedLenByteArray stored, int bytes) {
  if (stored.ptr == nullptr) return 0;
  Int128 value = stored.ptr[0] < 0x80 ? 0 : -1;
  for (int i = 0; i < bytes; ++i) value = value << 8 | stored.ptr[i];
  return value;
}

template <typename Physical>
ColumnArrays DecimalColumn(const parquet::ColumnDescriptor& column, Pages stored, const ArrowType& type,
                           std::int64_t rows) {
  return [pages = std::make_shared<PageValues<Physical>>(column, std::move(stored)), type, rows,
          bytes = column.type_length()] {
    std::array<typename Physical::c_type, kStepRows> narrow;
    return ReadNumbers<Int128>(*pages, type, rows, [&](const PageStep& step, Int128* out) {
      pages->ReadValues(step, narrow.data());
      std::transform(narrow.data(), narrow.data() + step.rows, out,
                     [bytes](auto value) { return Unscaled(value, bytes); });
    });
  };
}

/// The offsets and bytes of a string array.
class StringBuffers {
 public:
  explicit StringBuffers(std::int64_t most_rows) : most_rows_(most_rows) {
    Check(offsets_.Reserve(most_rows + 1));
    offsets_.UnsafeAppend(0);
  }

  /// Appends as many as fit, and says how many. An empty array has room for any one string.
  std::int64_t Append(std::span<const parquet::ByteArray> strings) {
    // A small page can repeat a long string of the dictionary any number of times.
    constexpr std::int64_t kMostBytes = 64 << 20;
    const std::int64_t before = offsets_.length() - 1;
    std::int64_t end = bytes_.length();
    std::int64_t count = 0;
    for (; count < std::ssize(strings); ++count) {
      if (end + strings[count].len > kMostBytes && before + count > 0) break;
      end += strings[count].len;
    }
    if (end > bytes_.capacity()) {
      const std::int64_t foreseen = (end / (before + count) + 1) * most_rows_;
      Check(bytes_.Resize(std::max(end, std::min(std::max(foreseen, end + end / 2), kMostBytes)), false));
    }
    std::uint8_t* out = bytes_.mutable_data();
    std::int32_t* offsets = offsets_.mutable_data() + offsets_.length();
    std::int64_t at = bytes_.length();
    for (const auto [length, text] : strings.first(count)) {
      Copy(text, length, out + at);
      at += length;
      *offsets++ = static_cast<std::int32_t>(at);
    }
    offsets_.UnsafeAdvance(count);
    bytes_.UnsafeAdvance(end - bytes_.length());
    return count;
  }

  arrow::BufferVector Finish() { return {Unwrap(offsets_.Finish(false)), Unwrap(bytes_.Finish(false))}; }

 private:
  /// A short string is two overlapping moves, which take a fraction of the time of a call.
  static void Copy(const std::uint8_t* from, std::size_t length, std::uint8_t* to) {
    const auto ends = [&](std::size_t bytes) {
      std::memcpy(to, from, bytes);
      std::memcpy(to + length - bytes, from + length - bytes, bytes);
    };
    if (length >= 16 && length <= 32) return ends(16);
    if (length >= 8 && length < 16) return ends(8);
    if (length >= 4 && length < 8) return ends(4);
    std::copy_n(from, length, to);
  }

  std::int64_t most_rows_;
  arrow::TypedBufferBuilder<std::int32_t> offsets_;
  arrow::BufferBuilder bytes_;
};

class StringColumn {
 public:
  StringColumn(std::shared_ptr<StringPages> pages, ArrowType type, std::int64_t rows)
      : pages_(std::move(pages)), type_(std::move(type)), rows_(rows) {}

  ArrayPtr operator()() {
    if (next_ == step_.rows && !pages_->HasNext()) return nullptr;
    StringBuffers strings(rows_);
    Validity valid;
    while (valid.rows() < rows_ && (next_ < step_.rows || Decode(rows_ - valid.rows()))) {
      const std::int64_t count = strings.Append({values_.data() + next_, values_.data() + step_.rows});
      valid.Append(step_, next_, count);
      next_ += count;
      if (next_ < step_.rows) break;
    }
    return valid.Finish(type_, strings.Finish());
  }

 private:
  bool Decode(std::int64_t most) {
    if (!pages_->HasNext()) return false;
    next_ = 0;
    pages_->Advance(most, step_);
    pages_->ReadValues(step_, values_.data());
    return true;
  }

  std::shared_ptr<StringPages> pages_;
  ArrowType type_;
  std::int64_t rows_;
  // The last step, whose strings are in `pages_` until it is next called.
  PageStep step_;
  std::array<parquet::ByteArray, kStepRows> values_;
  std::int64_t next_ = 0;
};

ColumnArrays DictionaryColumn(std::shared_ptr<StringPages> pages, ArrowType type, std::int64_t rows) {
  return [pages, type, rows, dictionary = ArrayPtr()]() mutable -> ArrayPtr {
    const ArrayPtr indices =
        ReadNumbers<std::uint32_t>(*pages, arrow::int32(), rows,
                                   [&](const PageStep& step, auto* out) { pages->ReadIndices(step, out); });
    if (!indices) return nullptr;
    if (!dictionary) {
      const std::int64_t size = std::ssize(pages->dictionary());
      StringBuffers strings(size);
      if (strings.Append(pages->dictionary()) < size)
        throw parquet::ParquetException("a dictionary is far larger than the footer says");
      arrow::BufferVector buffers = strings.Finish();
      dictionary = std::make_shared<arrow::StringArray>(size, buffers[0], buffers[1]);
    }
    return std::make_shared<arrow::DictionaryArray>(type, indices, dictionary);
  };
}

}  // namespace

ArrowType FlatType(const parquet::ColumnDescriptor& column, const ArrowType& type) {
  using Id = arrow::Type;
  if (column.max_repetition_level() > 0 || column.max_definition_level() > 1) return nullptr;
  const auto one_of = [&](std::initializer_list<Id::type> ids, const ArrowType& flat) {
    return std::ranges::count(ids, type->id()) > 0 ? flat : nullptr;
  };
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return one_of({Id::INT32, Id::DATE32, Id::DECIMAL128}, type);
    case parquet::Type::INT64:
      return one_of({Id::INT64, Id::TIMESTAMP, Id::DECIMAL128}, type);
    case parquet::Type::FLOAT:
    case parquet::Type::DOUBLE:
      return one_of({Id::FLOAT, Id::DOUBLE}, type);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return column.type_length() >= 1 && column.type_length() <= 16 ? one_of({Id::DECIMAL128}, type)
                                                                     : nullptr;
    case parquet::Type::BYTE_ARRAY:
      return one_of({Id::STRING, Id::LARGE_STRING, Id::STRING_VIEW}, arrow::utf8());
    default:
      return nullptr;
  }
}

ColumnArrays ReadFlatColumn(const parquet::ColumnDescriptor& column, Pages pages, const ArrowType& type,
                            std::int64_t batch_rows) {
  const auto read = [&](auto* as) { return as(column, std::move(pages), type, batch_rows); };
  const bool is_decimal = type->id() == arrow::Type::DECIMAL128;
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return read(is_decimal ? &DecimalColumn<parquet::Int32Type> : &NumberColumn<parquet::Int32Type>);
    case parquet::Type::INT64:
      return read(is_decimal ? &DecimalColumn<parquet::Int64Type> : &NumberColumn<parquet::Int64Type>);
    case parquet::Type::FLOAT:
      return read(&NumberColumn<parquet::FloatType>);
    case parquet::Type::DOUBLE:
      return read(&NumberColumn<parquet::DoubleType>);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return read(&DecimalColumn<parquet::FLBAType>);
    default:
      const auto strings = std::make_shared<StringPages>(column, std::move(pages));
      if (type->id() == arrow::Type::DICTIONARY) return DictionaryColumn(strings, type, batch_rows);
      return StringColumn(strings, type, batch_rows);
  }
}

}  // namespace upriver
