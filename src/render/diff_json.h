#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compare/row_diff.h"
#include "render/cell_json.h"

// A diff as the diff view takes it. web/src/shared/diff_data.ts declares the shapes.

namespace upriver {

/// A `DiffSummary`. Its columns, like the cells of a row, are in the order of `codec.fields()`.
PageJson DiffSummaryJson(const RowCodec& codec, const ChangeCounts& counts);

/// A `DiffRow` for each change.
PageJson DiffRowsJson(const RowCodec& codec, std::span<const RowChange> changes, const Zone& zone);

/// Reads the result of a diff, whose last column is the type of each change, back as changes.
class StreamedChanges {
 public:
  StreamedChanges(Stream diff, const std::vector<std::string>& key);

  const RowCodec& codec() const { return codec_; }
  std::optional<RowChange> Next();

 private:
  Stream diff_;
  RowCodec codec_;
  ArrayPtr rows_;  ///< Of the current batch, encoded.
  ArrayPtr types_;
  std::int64_t next_row_ = 0;
};

}  // namespace upriver
