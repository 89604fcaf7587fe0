#include "edit/revert_workers.h"

#include "edit/keep_row_ids.h"

namespace upriver {
namespace {

class LocalWorkers : public RevertWorkers {
 public:
  explicit LocalWorkers(TableHandle table) : table_(std::move(table)) {}

  UndoCounts Compare(const TableState& latest, const std::vector<UndoStep>& steps,
                     const UndoScope& scope) override {
    return rows_.emplace(table_, latest.definition().schema(), steps, scope).counts();
  }
  const RowUndo* rows() const override { return &*rows_; }
  Stream Conflicts() override { return rows_->Conflicts(); }
  EditCounts Apply(Transaction& transaction, const std::vector<DataFile>& origins) override {
    return rows_->Apply(transaction, origins);
  }
  std::vector<DataFile> CopyRowsWithIds(const RowCandidates& rows) override {
    return upriver::CopyRowsWithIds(table_, rows);
  }

 private:
  TableHandle table_;
  std::optional<RowUndo> rows_;
};

}  // namespace

std::unique_ptr<RevertWorkers> MakeLocalWorkers(TableHandle table) {
  return std::make_unique<LocalWorkers>(std::move(table));
}

}  // namespace upriver
