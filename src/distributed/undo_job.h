#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "edit/row_undo.h"

// What the driver and the stages of a revert tell each other.

namespace upriver {

/// The driver fills it in as it learns more.
struct UndoJob {
  static UndoJob Parse(const nlohmann::json& json);
  nlohmann::json ToJson() const;

  RowCodec Codec() const { return {definition->schema(), scope.key}; }
  /// Every key within the bounds of `corners`.
  KeySelection Keys() const;

  Version version = 0;  ///< The one to be changed.
  DefinitionPtr definition;
  UndoScope scope;  ///< Of a revert, not of a merge.
  std::vector<StepRole> roles;
  Time now;  ///< For the condition.

  std::vector<std::string> corners;  ///< Of the keys that the bad steps changed: see `KeySelection`.
  std::vector<bool> written;         ///< See `ValueEdits` for these two.
  std::vector<DataFile> origins;
  int writers_per_partition = 1;
  bool has_change_files = false;  ///< Inserted rows must then be in one too.
};

/// What one partition found of its keys.
struct UndoReport {
  static UndoReport Parse(std::string_view text);
  std::string ToText() const;

  std::vector<std::string> corners;
  UndoCounts counts;
  std::vector<bool> written;
};

/// What one partition wrote.
struct EditReport {
  static EditReport Parse(std::string_view text);
  std::string ToText() const;

  EditCounts counts;
  Actions written;  ///< Its removes are as their adds describe them.
};

}  // namespace upriver
