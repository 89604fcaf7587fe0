#include "ops/branch/branches.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "ops/branch/branch_sides.h"
#include "ops/branch/merge_base.h"
#include "ops/branch/share_files.h"
#include "ops/change/drop_table.h"
#include "ops/investigate/diff.h"
#include "protocol/features.h"
#include "retention/availability.h"
#include "retention/branch_pins.h"
#include "retention/bring_back.h"
#include "retention/guards.h"
#include "retention/offline.h"
#include "retention/pins.h"
#include "table/reference.h"
#include "table/row_key.h"

namespace upriver {
namespace {

arrow::FieldVector BranchFields() {
  return {arrow::field("name", arrow::utf8()), arrow::field("location", arrow::utf8()),
          arrow::field("base_version", arrow::int64())};
}

Stream BranchRow(const TableHandle& parent, const std::string& name, std::optional<Version> base_version) {
  ResultBuilder rows(BranchFields());
  rows.Add({name, BranchLocation(parent, name), base_version});
  return rows.Finish();
}

struct ForkPlan {
  StatePtr state;
  FileList files;
  BranchRecord record;
  std::optional<Tag> pin;
  /// Files in other tables' folders, as those of a shallow clone are, that the branch only points at.
  std::int64_t outside_files = 0;
};

Error BranchExists(const TableHandle& parent, const std::string& name) {
  return {ErrorCode::kAlreadyExists, Format("{} already has a branch '{}'", parent.root(), name),
          "choose another name, or drop that branch first"};
}

ForkPlan PlanFork(const TableHandle& parent, const std::string& name, const Ref& at, bool copy) {
  RequireTrunk(parent);
  const Context& context = parent.context();
  const StatePtr state = ResolveState(parent, at);
  RequireNotArchive(parent, "branch");
  RequireWritable(state->definition().protocol(), parent.root());
  for (const std::string& column : state->definition().metadata().partition_columns) {
    // delta-rs's vacuum enters every hidden folder whose name starts with that of a partition column.
    if (!kBranchFolder.starts_with(column)) continue;
    throw Error(
        ErrorCode::kUnsupported,
        Format(
            "cannot branch {}: other engines would take the folder {} for a partition by '{}', and vacuum it",
            parent.root(), kBranchFolder, column),
        "try the change on `upriver clone --deep`");
  }
  if (parent.store().Stat(BranchRecordLocation(parent, name)) ||
      parent.Sibling(BranchLocation(parent, name)).log().Exists())
    throw BranchExists(parent, name);
  ForkPlan plan{state,
                state->Files(context, FileDetail::kEverything),
                {.name = name,
                 .id = RandomUuid(),
                 .parent_id = state->definition().metadata().id,
                 .parent_version = state->version(),
                 .files = IsRemote(parent.root()) ? BranchFiles::kPointedAt : BranchFiles::kLinked,
                 .created = context.now(),
                 .user = Context::user()}};
  if (copy) plan.record.files = BranchFiles::kCopied;
  if (plan.record.files == BranchFiles::kPointedAt) plan.pin = PlanBranchPin(parent, name, state->version());
  RequireIntactFiles(parent, state->version(), plan.files, "branch");
  RequireOnline(parent, plan.files, Format("branch from version {}", state->version()));
  return plan;
}

/// Its log goes first, so that what is left is no branch, and its record last, so that a drop can be
/// repeated.
void DeleteBranch(const TableHandle& parent, const std::string& name) {
  DeleteTable(parent.Sibling(BranchLocation(parent, name)));
  UnpinBranch(parent, name);
  parent.store().Delete({BranchRecordLocation(parent, name)});
  if (!IsRemote(parent.root())) parent.store().Delete({JoinLocation(parent.root(), kBranchFolder)});
}

/// With the name claimed. The branch's first commit comes last, and is what makes it exist.
void FillBranch(const TableHandle& parent, ForkPlan& plan) {
  const std::string record_location = BranchRecordLocation(parent, plan.record.name);
  if (plan.record.files == BranchFiles::kLinked && !HasHardLinks(parent, record_location)) {
    plan.record.files = BranchFiles::kCopied;
    parent.store().Put(record_location, BranchRecordJson(plan.record));
  }
  const Branch branch{parent, parent.Sibling(BranchLocation(parent, plan.record.name)), plan.record};
  std::vector<DataFile> files = plan.files.ToVector();
  if (plan.pin) {
    PublishTag(parent, *plan.pin);
    // A vacuum before the tag may have taken files that the archive has, which the tag does not mind.
    BringBack(parent, files);
    files = PointingAt(parent, std::move(files));
  } else {
    plan.outside_files = ShareFiles(parent, branch.table, files, plan.record.files == BranchFiles::kLinked);
  }
  KeepBase(branch, 0, parent, *plan.state, {});
  CommitFork(branch.table, *plan.state, plan.record.id, std::move(files), parent.root());
  PinBase(branch, 0);
}

std::string_view ExplainFiles(BranchFiles files) {
  if (files == BranchFiles::kLinked)
    return "the branch's files are hard links: they take no space, any engine reads them, and no vacuum of "
           "the table harms them";
  if (files == BranchFiles::kCopied)
    return "the branch's files are copies: any engine reads them, and no vacuum of the table harms them";
  return "the branch points at the table's files: Polars and much of deltalake cannot follow that, and "
         "another "
         "engine's vacuum of the table can break it; --copy avoids both";
}

void RequireNothingLost(const TableHandle& parent, const std::string& name) {
  const std::optional<Branch> branch = FindBranch(parent, name);
  if (!branch) return;
  const StatePtr head = branch->table.Latest();
  const StatePtr latest = parent.Latest();
  const Version base_version = FindProgress(*branch, *latest, *head).base;
  const auto refuse = [&](const std::string& what, const char* hint) {
    return Error(ErrorCode::kDenied,
                 Format("cannot drop the branch '{}' of {}: it has {}", name, parent.root(), what), hint);
  };
  // A vacuum's commits are nothing to lose.
  for (Version version = head->version(); version > base_version; --version) {
    const auto info =
        branch->table.log().StatCommit(version) ? branch->table.log().ReadCommitInfo(version) : std::nullopt;
    if (info && info->operation.value_or("").starts_with("VACUUM")) continue;
    throw refuse(Plural(head->version() - base_version, "unmerged commit"),
                 "merge it first, or give --force to lose them");
  }
  std::vector<std::string> tags = TagNames(branch->table);
  std::erase_if(tags, [&](const std::string& tag) { return HasBranchPin(branch->table, tag); });
  if (!tags.empty())
    throw refuse("the tags " + Join(tags),
                 "drop them, or the shallow clones that hold them; or give --force");
}

}  // namespace

Stream CreateBranch(const TableGroup& given, const std::string& name, const BranchOptions& options) {
  RequireBranchName(name);
  const TableGroup tables = given.ForChange();
  tables.context().RequireWritable("create a branch");
  const Ref at = tables.OneInstant(options.at);
  std::vector<ForkPlan> plans(tables.size());
  tables.ForEach([&](std::size_t i) { plans[i] = PlanFork(tables.table(i), name, at, options.copy); });

  std::vector<Stream> results(tables.size());
  std::vector<char> is_claimed(tables.size());
  try {
    tables.ForEach([&](std::size_t i) {
      const TableHandle& parent = tables.table(i);
      results[i] = BranchRow(parent, name, plans[i].state->version());
      if (parent.is_rehearsal()) return;
      if (!PublishOnce(parent.store(), BranchRecordLocation(parent, name), BranchRecordJson(plans[i].record)))
        throw BranchExists(parent, name);
      is_claimed[i] = 1;
      FillBranch(parent, plans[i]);
    });
  } catch (const Error&) {
    for (std::size_t i = 0; i < tables.size(); ++i) {
      try {
        if (is_claimed[i] != 0) DeleteBranch(tables.table(i), name);
      } catch (const Error& error) {
        tables.table(i).context().Warn(
            Format("`upriver branch drop` removes what is left of the branch: {}", error.what()));
      }
    }
    throw;
  }
  std::set<BranchFiles> kinds;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (plans[i].outside_files == 0) {
      kinds.insert(plans[i].record.files);
      continue;
    }
    tables.table(i).context().Warn(Format(
        "the branch points at {} outside the table's folder, which cannot be linked: Polars and much of "
        "deltalake cannot follow that, and a vacuum there can break it; --copy avoids both",
        Plural(plans[i].outside_files, "file")));
  }
  for (const BranchFiles kind : kinds) tables.context().Note(std::string(ExplainFiles(kind)));
  return tables.Join(results);
}

Stream DropBranch(const TableGroup& given, const std::string& name, bool force) {
  const TableGroup tables = given.ForChange();
  tables.context().RequireWritable("drop a branch");
  std::vector<Stream> results(tables.size());
  tables.ForEach([&](std::size_t i) {
    const TableHandle& parent = tables.table(i);
    RequireTrunk(parent);
    if (!parent.store().Stat(BranchRecordLocation(parent, name))) return;
    if (!force) RequireNothingLost(parent, name);
    std::optional<Version> base_version;
    try {
      base_version = ReadBranchRecord(parent, name).value_or(BranchRecord()).parent_version;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt) throw;
    }
    results[i] = BranchRow(parent, name, base_version);
  });
  if (std::ranges::count(results, nullptr) == std::ssize(results)) ThrowNoBranch(tables, name);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (results[i] && !tables.table(i).is_rehearsal()) DeleteBranch(tables.table(i), name);
  }
  return tables.Join(results);
}

Stream ListBranches(const TableHandle& table) {
  RequireTrunk(table);
  arrow::FieldVector fields = BranchFields();
  fields.insert(fields.end(), {arrow::field("ahead", arrow::int64()), arrow::field("behind", arrow::int64()),
                               arrow::field("created", TimestampType())});
  ResultBuilder rows(fields);
  const StatePtr latest = table.Latest();
  for (const std::string& name : BranchNames(table)) {
    try {
      const std::optional<Branch> branch = FindBranch(table, name);
      if (!branch) throw Error(ErrorCode::kNotFound, "it is being made or dropped, or that was cut short");
      const StatePtr head = branch->table.Latest();
      const MergeProgress progress = FindProgress(*branch, *latest, *head);
      const Version forked = branch->record.parent_version;
      rows.Add({name, branch->table.root(), forked, head->version() - progress.base,
                latest->version() - forked - progress.commits, branch->record.created});
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      table.context().Warn(Format("the branch '{}' cannot be used: {}", name, error.what()));
      rows.Add({name, BranchLocation(table, name), {}, {}, {}, {}});
    }
  }
  return rows.Finish();
}

Stream DiffBranch(const TableHandle& table, const std::string& name, DiffOptions options) {
  RequireTrunk(table);
  if (options.from.is_given() || options.to.is_given())
    throw Error(ErrorCode::kInvalidArgument, "a branch is compared from its base to its head",
                "leave out the versions");
  const Branch branch = RequireBranch(table, name);
  const StatePtr latest = table.Latest();
  const StatePtr head = branch.table.Latest();
  options.key = KeyOr(table.context(), latest->definition(), options.key);
  const Version base_version = FindProgress(branch, *latest, *head).base;
  try {
    return Diff(branch.table, branch.table.At(base_version), branch.table, head, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kVersionUnavailable) throw;
  }
  // The branch was cleaned or vacuumed. The kept base is another table, so this reads more.
  const MergeBase base = OpenBase(branch, base_version);
  return Diff(base.table, base.state, branch.table, head, options);
}

std::vector<Problem> FindBranchProblems(const TableHandle& table) {
  std::vector<Problem> problems;
  for (const std::string& name : BranchNames(table)) {
    try {
      const Branch branch = RequireBranch(table, name);
      const StatePtr head = branch.table.Latest();
      RequireReachableFiles(branch.table, head->version(),
                            head->Files(table.context(), FileDetail::kIdentity), "read");
      const StatePtr latest = table.Latest();
      const BranchSides sides(branch, OpenBase(branch, FindProgress(branch, *latest, *head).base), latest,
                              head);
      sides.BranchChanges(false);
      sides.ParentChanges(false);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      problems.push_back({"branch", {}, BranchLocation(table, name), error.what()});
    }
  }
  return problems;
}

}  // namespace upriver
