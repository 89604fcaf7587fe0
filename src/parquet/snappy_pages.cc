#include "parquet/snappy_pages.h"

#include <arrow/buffer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>

#include <algorithm>

#include "base/status.h"
#include "parquet/snappy.h"

namespace upriver {
namespace {

class SnappyPages : public parquet::PageReader {
 public:
  explicit SnappyPages(std::unique_ptr<parquet::PageReader> stored) : stored_(std::move(stored)) {}

  void set_max_page_header_size(std::uint32_t size) override { stored_->set_max_page_header_size(size); }

  /// As with Parquet's own reader, a page's bytes last until the next call.
  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = stored_->NextPage();
    if (!page) return nullptr;
    if (page->type() == parquet::PageType::DICTIONARY_PAGE) {
      const auto& head = static_cast<const parquet::DictionaryPage&>(*page);
      return std::make_shared<parquet::DictionaryPage>(Decompressed(head, 0, std::nullopt), head.num_values(),
                                                       head.encoding());
    }
    if (page->type() == parquet::PageType::DATA_PAGE) {
      const auto& head = static_cast<const parquet::DataPageV1&>(*page);
      return std::make_shared<parquet::DataPageV1>(
          Decompressed(head, 0, head.uncompressed_size()), head.num_values(), head.encoding(),
          head.definition_level_encoding(), head.repetition_level_encoding(), head.uncompressed_size());
    }
    const auto& head = static_cast<const parquet::DataPageV2&>(*page);
    if (!head.is_compressed()) return page;
    const std::int64_t levels =
        std::int64_t{head.definition_levels_byte_length()} + head.repetition_levels_byte_length();
    return std::make_shared<parquet::DataPageV2>(
        Decompressed(head, levels, head.uncompressed_size()), head.num_values(), head.num_nulls(),
        head.num_rows(), head.encoding(), head.definition_levels_byte_length(),
        head.repetition_levels_byte_length(), head.uncompressed_size());
  }

 private:
  /// The first `plain` bytes are stored as they are. `expected` is the whole size, if the page tells it.
  std::shared_ptr<arrow::Buffer> Decompressed(const parquet::Page& page, std::int64_t plain,
                                              std::optional<std::int64_t> expected) {
    const auto require = [](bool holds) {
      if (!holds) throw parquet::ParquetException("a page that is compressed with Snappy is damaged");
    };
    require(plain >= 0 && plain <= page.size());
    // Some writers store no block at all where there are no values.
    if (plain == expected.value_or(page.size())) return arrow::SliceBuffer(page.buffer(), 0, plain);
    const auto block = SnappyBlock::Of({page.data() + plain, page.data() + page.size()});
    require(block.has_value());
    const std::int64_t size = plain + static_cast<std::int64_t>(block->size());
    require(size == expected.value_or(size) && size <= INT32_MAX);
    const std::int64_t room = size + std::int64_t{SnappyBlock::kSlackBytes};
    if (!buffer_ || buffer_->size() < room) buffer_ = Unwrap(arrow::AllocateBuffer(room));
    require(block->Decompress(std::copy_n(page.data(), plain, buffer_->mutable_data())));
    return arrow::SliceBuffer(buffer_, 0, size);
  }

  std::unique_ptr<parquet::PageReader> stored_;
  std::shared_ptr<arrow::Buffer> buffer_;
};

}  // namespace

std::unique_ptr<parquet::PageReader> DecompressPages(std::unique_ptr<parquet::PageReader> stored) {
  return std::make_unique<SnappyPages>(std::move(stored));
}

}  // namespace upriver
