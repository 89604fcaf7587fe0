#include "session/on_branch.h"

#include "base/text.h"
#include "ops/branch/branch.h"

namespace upriver {
namespace {

Error LacksBranch(const TableHandle& table) {
  const std::string& name = table.context().options().branch;
  return {ErrorCode::kDenied,
          Format("cannot change {}: it has no branch '{}'", table.name.value_or(table.root()), name),
          "make one with `upriver branch create`, or leave the branch to change the table itself"};
}

/// Reads through the table's own store.
class UnbranchedStore : public Store {
 public:
  explicit UnbranchedStore(TableHandle table) : table_(std::move(table)) {}

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    return table_.store().Stat(location);
  }
  std::optional<std::string> Get(const std::string& location) override {
    return table_.store().Get(location);
  }
  std::optional<TaggedBytes> GetTagged(const std::string& location) override {
    return table_.store().GetTagged(location);
  }
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override {
    return table_.store().Open(location, size_bytes);
  }
  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    return table_.store().List(folder, options);
  }
  std::string OriginOf(const std::string& location) override { return table_.store().OriginOf(location); }

  std::unique_ptr<Upload> Create(const std::string& /*location*/) override { throw LacksBranch(table_); }
  void Put(const std::string& /*location*/, std::string_view /*bytes*/) override {
    throw LacksBranch(table_);
  }
  bool PutIfAbsent(const std::string& /*location*/, std::string_view /*bytes*/) override {
    throw LacksBranch(table_);
  }
  void Delete(const std::vector<std::string>& /*locations*/) override { throw LacksBranch(table_); }

 private:
  TableHandle table_;
};

}  // namespace

TableHandle OnBranch(const TableHandle& table) {
  const std::string& name = table.context().options().branch;
  if (name.empty()) return table;
  if (const auto origin = FindBranchOrigin(table); origin && origin->record.name == name) return table;
  const std::optional<Branch> branch = FindBranch(table, name);
  TableHandle chosen = branch ? branch->table : table.Through(std::make_shared<UnbranchedStore>(table));
  if (!branch)
    table.context().Note(Format("{} has no branch '{}', so it can only be read as it is",
                                table.name.value_or(table.root()), name));
  chosen.name = table.name;
  chosen.pinned = table.pinned;
  return chosen;
}

void RequireOnBranch(const TableHandle& table) {
  if (dynamic_cast<const UnbranchedStore*>(&table.store()) != nullptr) throw LacksBranch(table);
}

}  // namespace upriver
