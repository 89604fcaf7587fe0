#include "compare/row_ledger.h"

#include <cstring>

namespace upriver {
namespace {

// An entry is a row, the number of its step, and the mark of its side.
constexpr std::size_t kLedgerSuffixBytes = sizeof(int) + 1;

SortedEntries::Producer RowsOfSteps(const TableHandle& table, const std::map<int, const Comparison*>& steps,
                                    const RowCodec& codec, const KeySelection* only) {
  return [&, only, next = steps.begin(),
          current = SortedEntries::Producer()](const SortedEntries::Sink& add) mutable {
    if (current && current(add)) return true;
    current = nullptr;
    if (next == steps.end()) return false;
    const auto [step, comparison] = *next++;
    current = LedgerEntries(table, step, *comparison, codec, only);
    return true;
  };
}

}  // namespace

SortedEntries::Producer LedgerEntries(const TableHandle& table, int step, const Comparison& rows,
                                      const RowCodec& codec, const KeySelection* only) {
  return UnmatchedRows(table, rows, codec, only,
                       std::string(reinterpret_cast<const char*>(&step), sizeof step));
}

RowLedger::RowLedger(const TableHandle& table, const std::map<int, const Comparison*>& steps, RowCodec codec,
                     const KeySelection* only)
    : codec_(std::move(codec)), entries_(table.shared_context(), RowsOfSteps(table, steps, codec_, only)) {}

LedgerReader::LedgerReader(RowCodec codec, SortedEntries::Reader entries)
    : codec_(std::move(codec)), entries_(std::move(entries)), entry_(entries_()) {}

std::optional<std::string> LedgerReader::NextKey() const {
  return entry_ ? std::optional<std::string>(codec_.Key(*entry_)) : std::nullopt;
}

void LedgerReader::Take(std::string_view key, std::vector<StepRow>& rows) {
  while (entry_ && *entry_ < key) entry_ = entries_();
  for (std::size_t used = 0; entry_ && entry_->starts_with(key);) {
    if (used == held_.size()) held_.emplace_back();
    const std::string_view first = held_[used] = *entry_;
    const std::string_view row_and_step = first.substr(0, first.size() - 1);
    StepRow net{first.substr(0, first.size() - kLedgerSuffixBytes)};
    std::memcpy(&net.step, first.data() + net.row.size(), sizeof net.step);
    for (; entry_ && entry_->starts_with(row_and_step); entry_ = entries_()) {
      net.count += entry_->back() == kSideMarks[0] ? -1 : 1;
    }
    if (net.count == 0) continue;
    rows.push_back(net);
    ++used;
  }
}

}  // namespace upriver
