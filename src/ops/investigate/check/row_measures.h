#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/row_diff.h"
#include "ops/investigate/check/key_census.h"
#include "ops/investigate/check/value_sample.h"

namespace upriver::anomaly {

/// A column of integers or strings whose values are all different in most of a few files. Empty if none is.
std::vector<std::string> GuessKey(const TableHandle& table, const TableState& state);

/// Measures the rows that commits changed. It must see a table's commits in order.
class RowMeasurer {
 public:
  RowMeasurer(std::vector<std::string> key, bool is_key_sure)
      : key_(std::move(key)), is_key_sure_(is_key_sure) {}

  /// Adds to the profile. If it throws, it can go on with the next commit.
  void MeasureRows(const TableHandle& table, const LogListing& listing, const Commit& commit,
                   Profile& profile);

 private:
  KeyCensus CountKeys(const TableHandle& table, const LogListing& listing, const Commit& commit,
                      const RowCodec& codec) const;

  std::vector<std::string> key_;
  bool is_key_sure_;
  std::optional<KeyCensus> census_;  ///< Of the table before the next commit.
  Type census_columns_;
  std::map<std::string, Vocabulary> vocabularies_;
};

}  // namespace upriver::anomaly
