#pragma once

#include <memory>

namespace parquet {
class PageReader;
}

namespace upriver {

/// The pages of a column that is compressed with Snappy, given a reader that leaves them compressed.
std::unique_ptr<parquet::PageReader> DecompressPages(std::unique_ptr<parquet::PageReader> stored);

}  // namespace upriver
