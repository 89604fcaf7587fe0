#pragma once

#include <arrow/buffer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>
#include <parquet/exception.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "base/status.h"
#include "parquet/hybrid_runs.h"

namespace upriver {

/// Rows decoded at a time: few enough to stay in the processor's nearest cache.
inline constexpr std::int64_t kStepRows = 1024;

/// The value if `bit` is 1, and zero if it is 0. A number takes no branch, which would often be mispredicted.
template <typename T>
T ValueOrZero(T value, std::uint64_t bit) {
  if constexpr (std::is_arithmetic_v<T>) {
    using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    return std::bit_cast<T>(static_cast<Word>(std::bit_cast<Word>(value) & -bit));
  } else {
    return bit != 0 ? value : T{};
  }
}

/// Some rows of one page, and which of them hold a value. Parquet stores values only for those.
struct PageStep {
  bool has_nulls() const { return values < rows; }

  /// Moves the values at the start of `out` to their rows, and leaves zeros in the others.
  template <typename T>
  void Spread(T* out) const {
    // From the back, so that no value is overwritten before it has moved. The rows before the first NULL
    // stay.
    std::int64_t from = values;
    for (std::int64_t end = rows; from < end;) {
      const std::int64_t start = (end - 1) & ~std::int64_t{63};
      std::uint64_t bits = present[start / 64] << (start + 64 - end);
      for (; end > start; bits <<= 1) {
        const std::uint64_t bit = bits >> 63;
        from -= static_cast<std::int64_t>(bit);
        out[--end] = ValueOrZero(out[from], bit);
      }
    }
  }

  std::int64_t rows = 0;
  std::int64_t values = 0;
  std::array<std::uint64_t, kStepRows / 64 + 1> present{};  ///< A bit for each row, if it `has_nulls`.
};

/// Decodes the pages of a column that is not nested. Levels and dictionary indices are read here, and other
/// encodings by Parquet's decoders. Damage throws a `ParquetException`.
template <typename Physical>
class PageValues {
 public:
  using T = Physical::c_type;

  PageValues(const parquet::ColumnDescriptor& column, std::unique_ptr<parquet::PageReader> pages)
      : column_(column), pages_(std::move(pages)) {}

  bool HasNext() {
    while (rows_left_ == 0) {
      page_ = pages_->NextPage();
      if (!page_) return false;
      if (page_->type() == parquet::PageType::DICTIONARY_PAGE) {
        StartDictionary(static_cast<const parquet::DictionaryPage&>(*page_));
      } else {
        StartData(static_cast<const parquet::DataPage&>(*page_));
      }
    }
    return true;
  }

  /// Takes at least one row, after `HasNext`. One of the two functions below must then read their values.
  void Advance(std::int64_t most_rows, PageStep& step) {
    step.values = step.rows = std::min({most_rows, kStepRows, rows_left_});
    rows_left_ -= step.rows;
    if (column_.max_definition_level() == 0 || (!old_levels_ && levels_.SkipOnes(step.rows))) return;
    step.present = {};
    if (old_levels_) {
      std::array<std::int16_t, kStepRows> levels;
      Require(old_levels_->Decode(static_cast<int>(step.rows), levels.data()) == step.rows, kTooFew);
      for (std::int64_t row = 0; row < step.rows; ++row)
        step.present[row / 64] |= std::uint64_t{levels[row] != 0} << (row % 64);
    } else {
      levels_.ReadBits(step.present.data(), step.rows);
    }
    step.values = 0;
    for (const std::uint64_t word : step.present) step.values += word == ~0ULL ? 64 : std::popcount(word);
  }

  /// One for each row. Strings point into a page or a decoder, and last until the next call of any function.
  void ReadValues(const PageStep& step, T* out) {
    if (decoder_) {
      Require(step.values == 0 || decoder_->Decode(out, static_cast<int>(step.values)) == step.values,
              kTooFew);
    } else {
      std::array<std::uint32_t, kStepRows> indices;
      indices_.Read(indices.data(), step.values);
      const std::span<const T> entries = dictionary();
      const std::int64_t count = step.values;
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i) {
        Require(indices[i] < entries.size(), "an index lies outside the dictionary");
        out[i] = entries[indices[i]];
      }
    }
    step.Spread(out);
  }

  /// One for each row, which may lie outside the dictionary.
  void ReadIndices(const PageStep& step, std::uint32_t* out) {
    Require(!decoder_, "a page does not use the dictionary, though the footer says that all do");
    indices_.Read(out, step.values);
    step.Spread(out);
  }

  std::span<const T> dictionary() const { return dictionary_; }

 private:
  static constexpr const char* kTooFew = "a page has fewer values than its header says";

  static void Require(bool holds, const char* otherwise) {
    if (!holds) [[unlikely]]
      throw parquet::ParquetException(otherwise);
  }

  void StartDictionary(const parquet::DictionaryPage& page) {
    using Encoding = parquet::Encoding;
    Require(!std::exchange(has_dictionary_, true), "a column has two dictionaries");
    Require(page.encoding() == Encoding::PLAIN || page.encoding() == Encoding::PLAIN_DICTIONARY,
            "a dictionary has an unknown encoding");
    Require(page.num_values() >= 0 && page.num_values() <= page.size(), kTooFew);
    if (page.num_values() == 0) return;
    // Strings point into their page, whose bytes the next page may overwrite.
    if constexpr (!std::is_arithmetic_v<T>)
      dictionary_bytes_ = Unwrap(page.buffer()->CopySlice(0, page.size()));
    const auto plain = parquet::MakeTypedDecoder<Physical>(Encoding::PLAIN, &column_);
    plain->SetData(page.num_values(), dictionary_bytes_ ? dictionary_bytes_->data() : page.data(),
                   page.size());
    dictionary_buffer_ = Unwrap(arrow::AllocateBuffer(page.num_values() * std::int64_t{sizeof(T)}));
    dictionary_ = std::span(dictionary_buffer_->mutable_data_as<T>(), page.num_values());
    Require(plain->Decode(dictionary_.data(), page.num_values()) == page.num_values(), kTooFew);
  }

  /// Gives what follows the levels.
  std::span<const std::uint8_t> StartLevels(const parquet::DataPage& page) {
    std::span<const std::uint8_t> rest(page.data(), page.size());
    const auto take = [&](std::int64_t bytes) {
      Require(bytes >= 0 && bytes <= std::ssize(rest), "a page's levels are longer than the page");
      return std::exchange(rest, rest.subspan(bytes)).first(bytes);
    };
    old_levels_.reset();
    if (page.type() == parquet::PageType::DATA_PAGE_V2) {
      const auto& head = static_cast<const parquet::DataPageV2&>(page);
      take(head.repetition_levels_byte_length());
      levels_ = HybridRuns(take(head.definition_levels_byte_length()), 1);
      return rest;
    }
    if (column_.max_definition_level() == 0) return rest;
    const auto encoding = static_cast<const parquet::DataPageV1&>(page).definition_level_encoding();
    if (encoding == parquet::Encoding::RLE) {
      std::int32_t bytes = 0;
      std::memcpy(&bytes, take(sizeof bytes).data(), sizeof bytes);
      levels_ = HybridRuns(take(bytes), 1);
    } else {
      take(old_levels_.emplace().SetData(encoding, 1, page.num_values(), page.data(), page.size()));
    }
    return rest;
  }

  void StartData(const parquet::DataPage& page) {
    using Encoding = parquet::Encoding;
    Require(page.num_values() >= 0, kTooFew);
    rows_left_ = page.num_values();
    const std::span<const std::uint8_t> values = StartLevels(page);
    if (page.encoding() == Encoding::RLE_DICTIONARY || page.encoding() == Encoding::PLAIN_DICTIONARY) {
      Require(has_dictionary_, "a page comes before its dictionary");
      decoder_ = nullptr;
      // A page of NULLs may lack even the width.
      indices_ = values.empty() ? HybridRuns() : HybridRuns(values.subspan(1), values[0]);
      return;
    }
    // A decoder is kept, since old writers let a page of DELTA_BYTE_ARRAY go on from the page before.
    if (!decoder_ || page.encoding() != encoding_)
      decoder_ = parquet::MakeTypedDecoder<Physical>(encoding_ = page.encoding(), &column_);
    decoder_->SetData(page.num_values(), values.data(), static_cast<int>(values.size()));
  }

  const parquet::ColumnDescriptor& column_;
  std::unique_ptr<parquet::PageReader> pages_;

  bool has_dictionary_ = false;
  std::shared_ptr<arrow::Buffer> dictionary_bytes_;
  std::shared_ptr<arrow::Buffer> dictionary_buffer_;
  std::span<T> dictionary_;

  std::shared_ptr<parquet::Page> page_;
  std::int64_t rows_left_ = 0;
  HybridRuns levels_;
  std::optional<parquet::LevelDecoder> old_levels_;  ///< For the deprecated BIT_PACKED.
  HybridRuns indices_;
  parquet::Encoding::type encoding_ = parquet::Encoding::UNKNOWN;
  std::unique_ptr<parquet::TypedDecoder<Physical>> decoder_;  ///< Null while a page uses the dictionary.
};

}  // namespace upriver
