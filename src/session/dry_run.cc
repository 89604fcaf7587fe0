#include "session/dry_run.h"

#include "base/text.h"
#include "storage/places.h"

namespace upriver {
namespace {

/// Each catalog with two names has only that one, so a name's first part may be either.
std::string KeyOf(const DatabaseName& name) {
  return name.catalog == "hive_metastore" ? "spark_catalog." + name.database : name.Text();
}

std::string KeyOf(const TableName& name) { return KeyOf(name.parent) + "." + name.table; }

}  // namespace

void DryRun::ChangesTable(const std::string& location) {
  current_.push_back({Kind::kTable, CanonicalLocation(location), statement_});
}

void DryRun::ChangesOnlyTags(const std::string& location) {
  std::erase_if(current_, [](const Change& change) { return change.kind == Kind::kTable; });
  ChangesTags(location);
}

void DryRun::ChangesTags(const std::string& location) {
  current_.push_back({Kind::kTags, CanonicalLocation(location), statement_});
}

void DryRun::ChangesName(const TableName& name) {
  current_.push_back({Kind::kName, KeyOf(name), statement_});
}

void DryRun::ChangesDatabase(const DatabaseName& name) {
  current_.push_back({Kind::kDatabase, KeyOf(name), statement_});
}

void DryRun::UsesFiles(const std::string& location) const {
  for (const Change& change : earlier_) {
    if (change.kind == Kind::kTable && OneHoldsTheOther(change.subject, location)) Refuse(change);
  }
}

void DryRun::UsesTags(const std::string& location) const {
  const std::string real = CanonicalLocation(location);
  for (const Change& change : earlier_) {
    if (change.kind == Kind::kTags && change.subject == real) Refuse(change);
  }
}

void DryRun::UsesName(const TableName& name) const {
  UsesDatabase(name.parent);
  for (const Change& change : earlier_) {
    if (change.kind == Kind::kName && change.subject == KeyOf(name)) Refuse(change);
  }
}

void DryRun::UsesDatabase(const DatabaseName& name) const {
  for (const Change& change : earlier_) {
    if (change.kind == Kind::kDatabase && change.subject == KeyOf(name)) Refuse(change);
  }
}

void DryRun::ListsTables(const DatabaseName& database) const {
  UsesDatabase(database);
  for (const Change& change : earlier_) {
    if (change.kind == Kind::kName && change.subject.starts_with(KeyOf(database) + ".")) Refuse(change);
  }
}

void DryRun::ListsDatabases() const {
  for (const Change& change : earlier_) {
    if (change.kind == Kind::kDatabase) Refuse(change);
  }
}

void DryRun::EndStatement() {
  earlier_.insert(earlier_.end(), current_.begin(), current_.end());
  current_.clear();
  actions_.clear();
  ++statement_;
}

void DryRun::Refuse(const Change& change) {
  std::string what = "the table at";
  if (change.kind == Kind::kTags) what = "the tags of";
  if (change.kind == Kind::kName) what = "the name";
  if (change.kind == Kind::kDatabase) what = "the database";
  throw Error(
      ErrorCode::kInvalidArgument,
      Format("cannot dry-run this script: a statement depends on {} {}, which statement {} would change",
             what, change.subject, change.statement),
      "dry-run the statements one at a time, or run the script on a SHALLOW CLONE");
}

}  // namespace upriver
