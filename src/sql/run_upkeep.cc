// OPTIMIZE, VACUUM, tags and REFRESH.

#include <algorithm>

#include "base/text.h"
#include "ops/change/optimize.h"
#include "ops/keep/tag.h"
#include "ops/keep/vacuum.h"
#include "retention/branch_pins.h"
#include "retention/guards.h"
#include "sql/statement.h"
#include "sql/syntax.h"
#include "table/tags.h"

namespace upriver {
namespace {

bool HasTag(const TableHandle& table, const std::string& name) {
  return std::ranges::count(TagNames(table), name) > 0;
}

Duration TakeRetention(Cursor& cursor) {
  constexpr double kLongestMillis = 1e15;
  const Token& count = cursor.Peek();
  if (count.kind != Token::Kind::kNumber) cursor.Expected("a number of hours");
  cursor.Take();
  const auto unit = cursor.Peek().is_name() ? ParseInterval("1 " + cursor.Peek().text) : std::nullopt;
  if (!unit) cursor.Expected("HOURS");
  cursor.Take();
  const double millis = std::strtod(count.text.c_str(), nullptr) * static_cast<double>(unit->count());
  return Duration(static_cast<std::int64_t>(std::min(millis, kLongestMillis)));
}

}  // namespace

Stream RunOptimize(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const TableHandle table = statement.TakeTable();
  OptimizeOptions options;
  if (cursor.At("FULL")) Unsupported(cursor, "OPTIMIZE FULL", "ZORDER BY rewrites every file");
  if (cursor.Accept("WHERE")) options.where = TakeExpressionText(cursor);
  if (cursor.Accept("ZORDER BY")) {
    for (const ColumnPath& path : TakeColumnPaths(cursor)) options.zorder_by.push_back(Join(path, "."));
  }
  cursor.ExpectEnd();
  return Optimize(table, options);
}

Stream RunVacuum(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const TableHandle table = statement.TakeTable();
  VacuumOptions options{.force = !statement.session.settings().checks_retention()};
  while (!cursor.AtEnd()) {
    if (cursor.At("LITE") || cursor.At("USING")) Unsupported(cursor, "this kind of VACUUM", "leave it out");
    if (cursor.Accept("RETAIN")) {
      options.retain = TakeRetention(cursor);
    } else if (cursor.Accept("DRY RUN")) {
      options.dry_run = true;
    } else if (!cursor.Accept("FULL")) {
      cursor.Expected("RETAIN, DRY RUN or the end of the statement");
    }
  }
  if (const DryRun* dry_run = statement.session.dry_run(); dry_run != nullptr) {
    dry_run->UsesTags(table.root());
    if (!options.dry_run) RequireListedUser(*table.Latest(), "vacuum");
    options.dry_run = true;
  }
  return Vacuum(table, options);
}

Stream RunRefresh(Statement& statement) {
  // Nothing is cached between statements.
  statement.cursor.Accept("TABLE");
  statement.cursor.TakeTableName();
  statement.cursor.ExpectEnd();
  return NoResult();
}

Ref TakeLabelledVersion(Statement& statement, const TableHandle& table) {
  Cursor& cursor = statement.cursor;
  TableReference as_of;
  TakeAsOf(cursor, statement.options, as_of);
  return cursor.Accept("AS OF VERSION") ? TakeVersion(cursor) : statement.relations.RefOf(table, as_of);
}

Stream RunCreateTag(Statement& statement, const TableHandle& table) {
  Cursor& cursor = statement.cursor;
  const bool if_absent = cursor.Accept("IF NOT EXISTS");
  const std::string name = TakeLabel(cursor);
  const Ref at = TakeLabelledVersion(statement, table);
  Options options = table.context().options();
  if (cursor.Accept("COMMENT")) options.message = cursor.TakeString();
  cursor.ExpectEnd();
  DryRun* dry_run = statement.session.dry_run();
  if (dry_run != nullptr) {
    dry_run->UsesTags(table.root());
    dry_run->ChangesOnlyTags(table.root());
  }
  if (if_absent && HasTag(table, name)) return NoResult();
  if (dry_run == nullptr) return AddTag(table.For(statement.context().With(options)), name, at);
  // Its result and its note would say that the tag exists.
  options.on_notice = [](Severity, const std::string&) {};
  const Version version = statement.relations.StateAt(table, at)->version();
  AddTag(table.For(statement.context().With(options)), name, version);
  dry_run->Would(Format("tag version {} of {} as '{}'", version, table.name.value_or(table.root()), name));
  return NoResult();
}

Stream RunDropTag(Statement& statement, const TableHandle& table) {
  const bool if_exists = statement.cursor.Accept("IF EXISTS");
  const std::string name = TakeLabel(statement.cursor);
  statement.cursor.ExpectEnd();
  DryRun* dry_run = statement.session.dry_run();
  if (dry_run != nullptr) dry_run->UsesTags(table.root());
  if (dry_run != nullptr && HasTag(table, name)) {
    RequireNoBranchPin(table, name);
    dry_run->Would(Format("drop the tag '{}' of {}", name, table.name.value_or(table.root())));
    return NoResult();
  }
  return if_exists && !HasTag(table, name) ? NoResult() : DropTag(table, name);
}

}  // namespace upriver
