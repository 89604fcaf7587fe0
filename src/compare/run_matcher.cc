#include "compare/run_matcher.h"

#include <arrow/array/array_binary.h>

// The idea. The two sides are read in chunks, always from the side with fewer rows waiting, so that they
// advance together. Of the rows that wait, every sixteenth is an anchor, which can be found by its hash. When
// a new row equals an anchor of the other side, a run has been found, and it is followed backwards and
// forwards by comparing neighbours, with no hashing. A chunk leaves once it has stopped finding matches or
// memory is short, and its unmatched rows go on to the sort, which finds whatever pairs were missed here.

namespace upriver {
namespace {

constexpr std::int64_t kAnchorSpacing = 16;
// Where nothing matches, rows are looked up in bursts, each long enough to meet an anchor if it lies in a
// run.
constexpr std::int64_t kBurstRows = 2 * kAnchorSpacing;
constexpr std::int64_t kBurstSpacing = 256;

std::size_t HashOf(std::string_view row) { return std::hash<std::string_view>()(row); }

std::int64_t BytesOf(const arrow::BinaryArray& rows) {
  return rows.total_values_length() + 8 * rows.length();
}

}  // namespace

RunMatcher::RunMatcher(Input first, Input second, std::int64_t budget_bytes)
    : sides_{Side{std::move(first)}, Side{std::move(second)}}, spare_bytes_(budget_bytes) {}

bool RunMatcher::Step(const Leftover& leftover) {
  if (Evict(leftover)) return true;
  if (!sides_[0].input && !sides_[1].input) return false;
  const bool second_lags = sides_[1].input && sides_[1].unmatched < sides_[0].unmatched;
  ReadChunk(second_lags || !sides_[0].input ? 1 : 0);
  return true;
}

void RunMatcher::ReadChunk(int side) {
  Side& own = sides_[side];
  const Batch batch = own.input();
  if (!batch) {
    own.input = nullptr;
    return;
  }
  const std::int64_t count = batch->num_rows();
  Chunk& chunk = own.chunks[++step_];
  chunk = {std::static_pointer_cast<arrow::BinaryArray>(batch->column(0)), std::vector<char>(count), count,
           step_};
  spare_bytes_ -= BytesOf(*chunk.rows);
  Side& other = sides_[1 - side];
  if (other.unmatched > 0) Match(chunk, other);
  own.unmatched += chunk.unmatched;
  for (std::int64_t row = 0; row < count && other.input; row += kAnchorSpacing) {
    if (chunk.is_matched[row]) continue;
    const std::size_t hash = HashOf(chunk.rows->GetView(row));
    chunk.anchors.push_back(hash);
    own.anchors[hash] = {&chunk, row};
  }
}

bool RunMatcher::Cancel(Place own, Place theirs, Side& other) const {
  if (theirs.chunk->is_matched[theirs.row] ||
      own.chunk->rows->GetView(own.row) != theirs.chunk->rows->GetView(theirs.row)) {
    return false;
  }
  for (const Place place : {own, theirs}) {
    place.chunk->is_matched[place.row] = 1;
    --place.chunk->unmatched;
  }
  --other.unmatched;
  theirs.chunk->last_used = step_;
  return true;
}

void RunMatcher::Match(Chunk& chunk, Side& other) {
  // Where the run would go on. It keeps pace through a mismatch, which is most often a row updated in place.
  Place next;
  std::int64_t misses = 0;
  for (std::int64_t row = 0; row < chunk.rows->length(); ++row, ++next.row) {
    if (next.chunk != nullptr && next.row == next.chunk->rows->length()) next.chunk = nullptr;
    if (next.chunk != nullptr && Cancel({&chunk, row}, next, other)) {
      misses = 0;
      continue;
    }
    const bool in_burst = misses % kBurstSpacing < kBurstRows;
    ++misses;
    if (!in_burst) continue;
    const auto anchor = other.anchors.find(HashOf(chunk.rows->GetView(row)));
    if (anchor == other.anchors.end() || !Cancel({&chunk, row}, anchor->second, other)) continue;
    next = anchor->second;
    for (std::int64_t back = 1; back < misses && back <= next.row; ++back) {
      Cancel({&chunk, row - back}, {next.chunk, next.row - back}, other);
    }
    misses = 0;
  }
}

bool RunMatcher::Evict(const Leftover& leftover) {
  constexpr std::int64_t kIdleSteps = 3;
  constexpr std::size_t kMostChunks = 1024;
  const int fuller = sides_[1].unmatched > sides_[0].unmatched ? 1 : 0;
  for (const int side : {fuller, 1 - fuller}) {
    Side& own = sides_[side];
    const bool must_go = spare_bytes_ < 0 || own.chunks.size() > kMostChunks || !sides_[1 - side].input;
    for (auto& [step, chunk] : own.chunks) {
      const bool is_spent =
          chunk.unmatched * 4 <= chunk.rows->length() && chunk.last_used + kIdleSteps < step_;
      if (!must_go && !is_spent && chunk.unmatched > 0) continue;
      for (std::int64_t row = 0; row < chunk.rows->length(); ++row) {
        if (!chunk.is_matched[row]) leftover(side, chunk.rows->GetView(row));
      }
      for (const std::size_t hash : chunk.anchors) {
        const auto anchor = own.anchors.find(hash);
        if (anchor != own.anchors.end() && anchor->second.chunk == &chunk) own.anchors.erase(anchor);
      }
      own.unmatched -= chunk.unmatched;
      spare_bytes_ += BytesOf(*chunk.rows);
      own.chunks.erase(own.chunks.find(step));
      return true;
    }
  }
  return false;
}

}  // namespace upriver
