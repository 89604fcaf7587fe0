#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/stream.h"

namespace upriver {

/// Cancels the rows that a rewrite merely copied, before they cost a sort. Copied rows keep their order, in
/// runs, so once one row of a run is found on the other side, its neighbours are found beside it. Hashes only
/// suggest where to look: a pair cancels only if its bytes are equal. It need not find every pair, and holds
/// bounded memory.
class RunMatcher {
 public:
  /// Gives batches of one binary column, then null.
  using Input = std::function<Batch()>;
  using Leftover = std::function<void(int side, std::string_view row)>;

  RunMatcher(Input first, Input second, std::int64_t budget_bytes);

  /// Does a little of the work, and passes on the rows that it gives up on. False when all is done.
  bool Step(const Leftover& leftover);

 private:
  struct Chunk {
    std::shared_ptr<arrow::BinaryArray> rows;
    std::vector<char> is_matched;
    std::int64_t unmatched = 0;
    std::int64_t last_used = 0;  ///< The last step in which it was read or one of its rows matched.
    std::vector<std::size_t> anchors;
  };
  struct Place {
    Chunk* chunk = nullptr;
    std::int64_t row = 0;
  };
  struct Side {
    Input input;                           ///< Empty once it has ended.
    std::map<std::int64_t, Chunk> chunks;  ///< By the step that read each.
    /// Every few rows of `chunks`, by hash.
    std::unordered_map<std::size_t, Place> anchors;
    std::int64_t unmatched = 0;
  };

  void ReadChunk(int side);
  void Match(Chunk& chunk, Side& other);
  /// Marks both rows as matched if they are equal and `theirs` is still free.
  bool Cancel(Place own, Place theirs, Side& other) const;
  /// Gives up on one chunk that is unlikely to find more matches, or must make room. False if there is none.
  bool Evict(const Leftover& leftover);

  std::array<Side, 2> sides_;
  std::int64_t spare_bytes_;
  std::int64_t step_ = 0;
};

}  // namespace upriver
