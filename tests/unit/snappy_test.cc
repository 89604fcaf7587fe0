#include "parquet/snappy.h"

#include <arrow/util/compression.h>
#include <gtest/gtest.h>

#include <random>

#include "base/status.h"

namespace upriver {
namespace {

using Block = std::vector<std::uint8_t>;

std::optional<Block> OurText(const Block& bytes) {
  const auto block = SnappyBlock::Of(bytes);
  if (!block) return std::nullopt;
  Block text(block->size() + SnappyBlock::kSlackBytes);
  if (!block->Decompress(text.data())) return std::nullopt;
  text.resize(block->size());
  return text;
}

/// Noise, and repeats of what came before at distances near and far.
Block RandomText(std::mt19937& dice) {
  Block text;
  for (const std::size_t size = dice() % (1 << (dice() % 17)); text.size() < size;) {
    const std::size_t back =
        text.empty() || dice() % 3 == 0 ? 0 : 1 + dice() % (1 << (dice() % 16)) % text.size();
    for (std::size_t left = 1 + dice() % (1 << (dice() % 10)); left > 0; --left)
      text.push_back(back == 0 ? dice() : text[text.size() - back]);
  }
  return text;
}

TEST(Snappy, AgreesWithTheLibraryOnSoundAndDamagedBlocks) {
  const auto library = Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  const auto their_text = [&](const Block& bytes) -> std::optional<Block> {
    Block text(bytes.size() * 32 + 1);
    const auto size = library->Decompress(std::ssize(bytes), bytes.data(), std::ssize(text), text.data());
    if (!size.ok()) return std::nullopt;
    text.resize(*size);
    return text;
  };
  std::mt19937 dice(1);
  for (int round = 0; round < 2000; ++round) {
    const Block text = RandomText(dice);
    Block bytes(library->MaxCompressedLen(std::ssize(text), text.data()));
    bytes.resize(Unwrap(library->Compress(std::ssize(text), text.data(), std::ssize(bytes), bytes.data())));
    ASSERT_EQ(OurText(bytes), text) << "round " << round;
    for (int damage = 0; damage < 5; ++damage) {
      Block damaged(bytes.begin(), bytes.end() - (damage == 0 ? static_cast<int>(dice() % bytes.size()) : 0));
      damaged[dice() % damaged.size()] = dice();
      ASSERT_EQ(OurText(damaged), their_text(damaged)) << "round " << round;
    }
  }
}

TEST(Snappy, TakesTheLongFormsThatTheLibraryNeverWrites) {
  // Two literal bytes with a length of four bytes, then a copy of five with an offset of four bytes.
  EXPECT_EQ(OurText({7, 63 << 2, 1, 0, 0, 0, 'a', 'b', 4 << 2 | 3, 2, 0, 0, 0}),
            (Block{'a', 'b', 'a', 'b', 'a', 'b', 'a'}));
}

}  // namespace
}  // namespace upriver
