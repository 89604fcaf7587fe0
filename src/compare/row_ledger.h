#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/row_diff.h"

namespace upriver {

/// A distinct row, and how many more of it there are after one step: never zero.
struct StepRow {
  std::string_view row;
  int step = 0;
  std::int64_t count = 0;
};

/// Reads a `RowLedger` a key at a time, in order of key.
class LedgerReader {
 public:
  LedgerReader(RowCodec codec, SortedEntries::Reader entries);

  /// Nothing at the end.
  std::optional<std::string> NextKey() const;
  /// Passes over earlier keys, and appends the rows of this one in order of row and then step. They are valid
  /// until the next call.
  void Take(std::string_view key, std::vector<StepRow>& rows);

 private:
  RowCodec codec_;
  SortedEntries::Reader entries_;
  std::optional<std::string_view> entry_;
  std::deque<std::string> held_;
};

/// What one step adds to a `RowLedger`. Each entry starts with a row. The step's files may be divided in any
/// way among several comparisons, and the entries among several ledgers as long as each key stays together.
SortedEntries::Producer LedgerEntries(const TableHandle& table, int step, const Comparison& rows,
                                      const RowCodec& codec, const KeySelection* only);

/// What each of several steps did to the rows of a table. It is a `RowDiff` for each step, all in one sort,
/// so that the whole story of a key comes together. Making it reads the files. Cheap to copy.
class RowLedger {
 public:
  /// `steps` are by their numbers. With `only`, it covers those keys, and perhaps others.
  RowLedger(const TableHandle& table, const std::map<int, const Comparison*>& steps, RowCodec codec,
            const KeySelection* only = nullptr);
  /// Of what `LedgerEntries` gave.
  RowLedger(RowCodec codec, SortedEntries entries) : codec_(std::move(codec)), entries_(std::move(entries)) {}

  LedgerReader Read() const { return {codec_, entries_.Read()}; }

 private:
  RowCodec codec_;
  SortedEntries entries_;
};

}  // namespace upriver
