#include "parquet/page_values.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace upriver {
namespace {

using PageBytes = std::vector<std::uint8_t>;
using Encoding = parquet::Encoding;

/// Appends a random run to `bytes`, and its numbers to `numbers`.
void AddRun(std::mt19937& dice, int width, PageBytes& bytes, std::vector<std::uint32_t>& numbers) {
  const auto number = [&] { return static_cast<std::uint32_t>(dice() % (std::uint64_t{1} << width)); };
  const bool is_packed = dice() % 2 == 0;
  const std::size_t length = 1 + dice() % (dice() % 4 == 0 ? 100 : 3);
  std::size_t header = length << 1 | (is_packed ? 1 : 0);
  for (; header >= 0x80; header >>= 7) bytes.push_back(header | 0x80);
  bytes.push_back(header);
  if (!is_packed) {
    numbers.insert(numbers.end(), length, number());
    for (int bit = 0; bit < width; bit += 8) bytes.push_back(numbers.back() >> bit);
    return;
  }
  for (std::size_t i = 0, at = 0; i < length * 8; ++i) {
    numbers.push_back(number());
    for (int bit = 0; bit < width; ++bit, ++at) {
      if (at % 8 == 0) bytes.push_back(0);
      bytes.back() |= (numbers.back() >> bit & 1) << at % 8;
    }
  }
}

TEST(HybridRuns, ReadsEveryWidthInStepsOfAnySizeAndNoFurther) {
  std::mt19937 dice(1);
  for (int round = 0; round < 330; ++round) {
    const int width = round % 33;
    PageBytes bytes;
    std::vector<std::uint32_t> numbers;
    for (int run = 0; run < 12; ++run) AddRun(dice, width, bytes, numbers);
    bytes.shrink_to_fit();  // So that a sanitizer sees a read past the end.
    HybridRuns runs(bytes, width);
    std::vector<std::uint32_t> read(numbers.size());
    for (std::int64_t at = 0, count = 0; at < std::ssize(read); at += count) {
      count = std::min<std::int64_t>(1 + dice() % 200, std::ssize(read) - at);
      runs.Read(read.data() + at, count);
    }
    ASSERT_EQ(read, numbers) << "round " << round;
    EXPECT_THROW(runs.Read(read.data(), 1), parquet::ParquetException);
  }
}

/// Reads a nullable INT32 column from pages that are given byte by byte.
class PageValuesTest : public ::testing::Test {
 protected:
  struct Pages : parquet::PageReader {
    std::shared_ptr<parquet::Page> NextPage() override { return next < all.size() ? all[next++] : nullptr; }
    void set_max_page_header_size(std::uint32_t) override {}
    std::vector<std::shared_ptr<parquet::Page>> all;
    std::size_t next = 0;
  };

  /// Of 10 and 20.
  static std::shared_ptr<parquet::Page> Dictionary(int size = 2) {
    return std::make_shared<parquet::DictionaryPage>(
        arrow::Buffer::FromVector(std::vector<std::int32_t>{10, 20}), size, Encoding::PLAIN);
  }

  static std::shared_ptr<parquet::Page> Data(int rows, const PageBytes& bytes,
                                             Encoding::type values = Encoding::RLE_DICTIONARY,
                                             Encoding::type levels = Encoding::RLE) {
    return std::make_shared<parquet::DataPageV1>(arrow::Buffer::FromVector(bytes), rows, values, levels,
                                                 Encoding::RLE, bytes.size());
  }

  /// A NULL is a zero.
  static std::vector<std::int32_t> Read(std::vector<std::shared_ptr<parquet::Page>> all) {
    const parquet::ColumnDescriptor column(parquet::schema::Int32("n"), 1, 0);
    auto pages = std::make_unique<Pages>();
    pages->all = std::move(all);
    PageValues<parquet::Int32Type> values(column, std::move(pages));
    std::vector<std::int32_t> rows;
    for (PageStep step; values.HasNext();) {
      values.Advance(kStepRows, step);
      rows.resize(rows.size() + step.rows);
      values.ReadValues(step, rows.data() + rows.size() - step.rows);
    }
    return rows;
  }
};

TEST_F(PageValuesTest, TakesWhatUnusualWritersLeave) {
  using ::testing::ElementsAre;
  // A last run of eight indices of 8 bits each, without its padding.
  EXPECT_THAT(Read({Dictionary(), Data(3, {2, 0, 0, 0, 3, 0b101, 8, 3, 1, 0})}), ElementsAre(20, 0, 10));
  // A page without rows, and then NULLs without even a width.
  EXPECT_THAT(Read({Dictionary(0), Data(0, {0, 0, 0, 0}), Data(2, {2, 0, 0, 0, 4, 0})}), ElementsAre(0, 0));
  // The deprecated levels, which have no length before them.
  EXPECT_THAT(Read({Data(8, {0b10000001, 5, 0, 0, 0, 6, 0, 0, 0}, Encoding::PLAIN, Encoding::BIT_PACKED)}),
              ElementsAre(5, 0, 0, 0, 0, 0, 0, 6));
}

TEST_F(PageValuesTest, DamageIsRefused) {
  const PageBytes sound = {2, 0, 0, 0, 4, 1, 1, 4, 1};
  ASSERT_THAT(Read({Dictionary(), Data(2, sound)}), ::testing::ElementsAre(20, 20));
  const std::vector<std::pair<int, int>> changes = {
      {0, 99},   // The levels are longer than the page.
      {3, 255},  // Their length is negative.
      {4, 2},    // There are too few.
      {5, 2},    // One is too high.
      {6, 33},   // The indices are too wide.
      {7, 0},    // Their run is empty.
      {7, 2},    // There are too few.
      {8, 2},    // One is outside the dictionary.
  };
  for (const auto& [at, value] : changes) {
    PageBytes bytes = sound;
    bytes[at] = value;
    EXPECT_THROW(Read({Dictionary(), Data(2, bytes)}), parquet::ParquetException) << at << " " << value;
  }
  EXPECT_THROW(Read({Data(2, sound)}), parquet::ParquetException);
  EXPECT_THROW(Read({Dictionary(), Dictionary(), Data(2, sound)}), parquet::ParquetException);
  EXPECT_THROW(Read({Dictionary(3), Data(2, sound)}), parquet::ParquetException);
  EXPECT_THROW(Read({Data(2, sound, Encoding::PLAIN)}), parquet::ParquetException);
}

}  // namespace
}  // namespace upriver
