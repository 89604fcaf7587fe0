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

namespace upriver {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;
using Bytes = std::shared_ptr<arrow::Buffer>;
using StringReader = parquet::TypedColumnReader<parquet::ByteArrayType>;

/// Rows decoded at a time: few enough to stay in the processor's nearest cache.
constexpr std::int64_t kStepRows = 1024;

/// Which rows of a step hold a value. Parquet stores values only for those.
struct Levels {
  /// Moves the `count` values at the start of `values` to their rows.
  template <typename T>
  void Spread(std::int64_t rows, T* values, std::int64_t count) {
    has_nulls = count < rows;
    if (!has_nulls) return;
    if (std::count(of_row.data(), of_row.data() + rows, 1) != count)
      throw parquet::ParquetException("a page has fewer values than its header says");
    // From the back, so that no value is overwritten before it has moved. The rows before the first NULL
    // stay.
    for (std::int64_t row = rows - 1; row >= count; --row) {
      if (of_row[row] == 0) {
        values[row] = T{};
      } else {
        --count;
        values[row] = values[count];
      }
    }
  }

  std::array<std::int16_t, kStepRows> of_row;
  bool has_nulls = false;
};

/// The rows of one array so far. Its bitmap costs nothing until there is a NULL.
class Validity {
 public:
  std::int64_t rows() const { return rows_; }

  void Append(const Levels& levels, std::int64_t first, std::int64_t count) {
    if (levels.has_nulls) {
      Check(bits_.Append(rows_ - bits_.length(), true));
      Check(bits_.Reserve(count));
      bits_.UnsafeAppend<true>(count, [&] { return levels.of_row[first++] != 0; });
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

/// `decode` has the parameters of `ReadBatch`, but for the repetition levels.
template <typename T, typename Decode>
ArrayPtr ReadNumbers(parquet::ColumnReader& reader, const ArrowType& type, std::int64_t rows,
                     const Decode& decode) {
  if (!reader.HasNext()) return nullptr;
  const Bytes buffer = Unwrap(arrow::AllocateBuffer(rows * std::int64_t{sizeof(T)}));
  Levels levels;
  Validity valid;
  while (valid.rows() < rows && reader.HasNext()) {
    T* values = buffer->mutable_data_as<T>() + valid.rows();
    std::int64_t count = 0;
    const std::int64_t step =
        decode(std::min(kStepRows, rows - valid.rows()), levels.of_row.data(), values, &count);
    levels.Spread(step, values, count);
    valid.Append(levels, 0, step);
  }
  return valid.Finish(type, {buffer});
}

template <typename Physical>
ColumnArrays NumberColumn(std::shared_ptr<parquet::ColumnReader> reader, ArrowType type, std::int64_t rows) {
  return [reader = std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(reader), type, rows] {
    return ReadNumbers<typename Physical::c_type>(*reader, type, rows,
                                                  [&](auto most, auto* levels, auto... out) {
                                                    return reader->ReadBatch(most, levels, nullptr, out...);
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
  StringColumn(std::shared_ptr<StringReader> reader, ArrowType type, std::int64_t rows)
      : reader_(std::move(reader)), type_(std::move(type)), rows_(rows) {}

  ArrayPtr operator()() {
    if (next_ == step_ && !reader_->HasNext()) return nullptr;
    StringBuffers strings(rows_);
    Validity valid;
    while (valid.rows() < rows_ && (next_ < step_ || Decode(rows_ - valid.rows()))) {
      const std::int64_t count = strings.Append({values_.data() + next_, values_.data() + step_});
      valid.Append(levels_, next_, count);
      next_ += count;
      if (next_ < step_) break;
    }
    return valid.Finish(type_, strings.Finish());
  }

 private:
  bool Decode(std::int64_t most) {
    std::int64_t count = 0;
    next_ = 0;
    step_ =
        reader_->ReadBatch(std::min(kStepRows, most), levels_.of_row.data(), nullptr, values_.data(), &count);
    levels_.Spread(step_, values_.data(), count);
    return step_ > 0;
  }

  std::shared_ptr<StringReader> reader_;
  ArrowType type_;
  std::int64_t rows_;
  // The last step, whose strings are in the reader's page until it is next called.
  Levels levels_;
  std::array<parquet::ByteArray, kStepRows> values_;
  std::int64_t next_ = 0;
  std::int64_t step_ = 0;
};

ColumnArrays DictionaryColumn(std::shared_ptr<StringReader> reader, ArrowType type, std::int64_t rows) {
  return [reader, type, rows, dictionary = ArrayPtr()]() mutable -> ArrayPtr {
    const parquet::ByteArray* entries = nullptr;
    std::int32_t size = 0;
    const ArrayPtr indices =
        ReadNumbers<std::int32_t>(*reader, arrow::int32(), rows, [&](auto most, auto* levels, auto... out) {
          return reader->ReadBatchWithDictionary(most, levels, nullptr, out..., &entries, &size);
        });
    if (!indices) return nullptr;
    if (!dictionary) {
      StringBuffers strings(size);
      if (strings.Append({entries, entries + size}) < size)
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
      return one_of({Id::INT32, Id::DATE32}, type);
    case parquet::Type::INT64:
      return one_of({Id::INT64, Id::TIMESTAMP}, type);
    case parquet::Type::FLOAT:
    case parquet::Type::DOUBLE:
      return one_of({Id::FLOAT, Id::DOUBLE}, type);
    case parquet::Type::BYTE_ARRAY:
      return one_of({Id::STRING, Id::LARGE_STRING, Id::STRING_VIEW}, arrow::utf8());
    default:
      return nullptr;
  }
}

ColumnArrays ReadFlatColumn(std::shared_ptr<parquet::ColumnReader> reader, ArrowType type,
                            std::int64_t batch_rows) {
  switch (reader->type()) {
    case parquet::Type::INT32:
      return NumberColumn<parquet::Int32Type>(reader, type, batch_rows);
    case parquet::Type::INT64:
      return NumberColumn<parquet::Int64Type>(reader, type, batch_rows);
    case parquet::Type::FLOAT:
      return NumberColumn<parquet::FloatType>(reader, type, batch_rows);
    case parquet::Type::DOUBLE:
      return NumberColumn<parquet::DoubleType>(reader, type, batch_rows);
    default:
      const auto strings = std::static_pointer_cast<StringReader>(reader);
      if (type->id() == arrow::Type::DICTIONARY) return DictionaryColumn(strings, type, batch_rows);
      return StringColumn(strings, type, batch_rows);
  }
}

}  // namespace upriver
