#include "ops/branch/branch.h"

#include "base/text.h"
#include "ops/branch/share_files.h"
#include "write/catalog_rules.h"
#include "write/definition_change.h"
#include "write/transaction.h"

namespace upriver {

std::optional<Branch> FindBranch(const TableHandle& parent, const std::string& name) {
  const std::optional<BranchRecord> record = ReadBranchRecord(parent, name);
  if (!record) return std::nullopt;
  TableHandle table = parent.Sibling(BranchLocation(parent, name));
  table.name = parent.name;
  if (!table.log().StatCommit(0) && !table.log().Exists()) return std::nullopt;
  return Branch{parent, table, *record};
}

Branch RequireBranch(const TableHandle& parent, const std::string& name) {
  if (auto branch = FindBranch(parent, name)) return *branch;
  parent.log().ListTable(ListDetail::kNames);
  throw Error(ErrorCode::kNotFound, Format("{} has no branch '{}'", parent.root(), name),
              "`upriver branch list` shows its branches");
}

bool HasLinks(const Branch& branch) {
  return HasHardLinks(branch.parent, BranchRecordLocation(branch.parent, branch.record.name));
}

void ThrowNoBranch(const TableGroup& tables, const std::string& name) {
  if (!tables.is_pattern()) RequireBranch(tables.table(0), name);
  throw Error(ErrorCode::kNotFound, Format("none of the tables has a branch '{}'", name),
              "`upriver branch list` shows their branches");
}

void RequireTrunk(const TableHandle& table) {
  RequireUnpinned(table);
  if (table.context().options().branch.empty() && !FindBranchOrigin(table)) return;
  throw Error(ErrorCode::kInvalidArgument, "a branch has no branches of its own",
              "name the table itself, and leave out --branch");
}

void CommitFork(const TableHandle& target, const TableState& state, const std::string& id,
                std::vector<DataFile> files, const std::string& source) {
  const Context& context = target.context();
  Metadata metadata = MetadataInForce(state.definition());
  metadata.id = id;
  metadata.name.reset();
  metadata.created = context.now();
  metadata.properties.erase(kCheckpointProtection);
  Protocol protocol = state.definition().protocol();
  LeaveCatalogBehind(protocol, metadata.properties);
  Transaction transaction(target, nullptr);
  transaction.ReplaceState();
  transaction.Define(std::make_shared<TableDefinition>(std::move(protocol), std::move(metadata)));
  for (const auto& [name, configuration] : state.Domains(context))
    transaction.SetDomain({name, configuration});
  // A job that is pointed at the branch goes on from its last batch.
  for (const auto& [app_id, job] : state.Transactions(context)) {
    if (!IsBranchMark(app_id)) transaction.SetBatch(app_id, job.version);
  }
  for (DataFile& file : files) {
    file.data_change = true;
    file.default_row_commit_version.reset();
    transaction.Add(std::move(file));
  }
  Operation operation{.name = "CREATE BRANCH"};
  operation.parameters.Add("source", source).Add("sourceVersion", state.version());
  transaction.Commit(operation);
}

}  // namespace upriver
