#include "sql/table_functions.h"

#include <algorithm>

#include "base/near_names.h"
#include "base/text.h"
#include "compare/alignment.h"
#include "ops/investigate/changes.h"
#include "ops/investigate/diff.h"
#include "ops/investigate/table_history.h"
#include "protocol/arrow_types.h"
#include "sql/constant.h"
#include "table/row_key.h"

namespace upriver {
namespace {

using Arguments = std::map<std::string, Constant>;

/// The arguments by the names of their parameters, of which the first one or two are required.
Arguments Evaluate(const Queries& queries, const TableReference& call,
                   const std::vector<std::string>& parameters, bool needs_start) {
  const auto misuse = [&] {
    return Error(ErrorCode::kSql, Format("wrong arguments for {}", call.name.back()),
                 Format("it takes ({}), of which the first {} required", Join(parameters),
                        needs_start ? "two are" : "is"));
  };
  if (call.arguments.size() > parameters.size()) throw misuse();
  Arguments arguments;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const std::string name = call.arguments[i].name.empty() ? parameters[i] : Lower(call.arguments[i].name);
    if (std::ranges::count(parameters, name) == 0 || arguments.contains(name)) throw misuse();
    arguments.try_emplace(name, queries, call.arguments[i].value);
  }
  if (!arguments.contains(parameters[0]) || (needs_start && !arguments.contains(parameters[1])))
    throw misuse();
  return arguments;
}

/// The first fields of `type` are those of `declared`, though they may have other names or wider types.
void CopyMetadata(const Type& declared, Type& type) {
  if (declared.kind != type.kind) return;
  for (std::size_t i = 0; i < std::min(declared.fields.size(), type.fields.size()); ++i) {
    type.fields[i].metadata = declared.fields[i].metadata;
    CopyMetadata(declared.fields[i].type, type.fields[i].type);
  }
}

DeclaredRows DeclaredAs(const Type& table_columns, const Stream& rows) {
  Type columns = FromArrowSchema(*rows->schema());
  CopyMetadata(table_columns, columns);
  return {rows, std::move(columns)};
}

DeclaredRows ChangesOf(Relations& relations, const TableHandle& table, const Arguments& arguments,
                       const AsOf* as_of) {
  // As in Spark, a string here is always a time.
  const auto ref = [&](const Constant& end) {
    return end.is_integer() ? end.AsRef(table.context()) : Ref(end.AsTime(table.context()));
  };
  ChangesOptions options{.from = ref(arguments.at("start"))};
  if (arguments.contains("end")) {
    options.to = ref(arguments.at("end"));
  } else if (as_of != nullptr) {
    // Two times with no commit between them make an empty range, which a time and a version would not.
    options.to =
        std::holds_alternative<Time>(as_of->ref().value) ? as_of->ref() : relations.DefaultRef(table);
  } else if (arguments.at("start").is_integer()) {
    // A time may lie after the last commit, and then the range is empty.
    options.to = relations.Fix(table, {});
  }
  const ChangeFeed feed = OpenChangeFeed(table, options, MissingFeed::kRefuse);
  return DeclaredAs(feed.table_columns, feed.rows);
}

DeclaredRows DiffOf(Relations& relations, const TableHandle& table, const Arguments& arguments) {
  DiffOptions options{.from = arguments.at("start").AsRef(table.context())};
  options.to =
      arguments.contains("end") ? arguments.at("end").AsRef(table.context()) : relations.DefaultRef(table);
  options.from = relations.Fix(table, options.from);
  options.to = relations.Fix(table, options.to);
  if (arguments.contains("key")) options.key = arguments.at("key").AsNames();
  const Stream rows = Diff(table, options);
  const StatePtr from = relations.StateAt(table, options.from);
  const StatePtr to = relations.StateAt(table, options.to);
  return DeclaredAs(Alignment::Both(from->definition(), to->definition(), "@start").second.target, rows);
}

DeclaredRows RowHistoryOf(Relations& relations, const TableHandle& table, const Arguments& arguments) {
  const auto end = [&](const std::string& name) { return arguments.at(name).AsRef(table.context()); };
  TableHistoryOptions options;
  if (arguments.contains("start")) options.from = relations.Fix(table, end("start"));
  options.to = relations.Fix(table, arguments.contains("end") ? end("end") : relations.DefaultRef(table));
  if (arguments.contains("key")) options.key = arguments.at("key").AsNames();
  options.key = KeyOr(table, options.key);
  const Stream rows = TableHistory(table, options);
  return DeclaredAs(relations.StateAt(table, options.to)->definition().schema(), rows);
}

}  // namespace

DeclaredRows CallTableFunction(const SqlSession& session, Relations& relations, const TableReference& call,
                               const Scope& scope) {
  const std::string function = Lower(Join(call.name, "."));
  const bool is_diff = function == "table_diff";
  const bool by_path = function == "table_changes_by_path";
  const bool is_history = function == "table_history";
  const std::vector<std::string> known = {"table_changes", "table_changes_by_path", "table_diff",
                                          "table_history"};
  if (std::ranges::count(known, function) == 0) {
    throw Error(
        ErrorCode::kUnsupported, Format("there is no table function {}", function),
        SuggestNames(function, known, Format("there are {}; a file is csv.`orders.csv`", Join(known))));
  }
  std::vector<std::string> parameters = {"table", "start", "end"};
  if (is_diff || is_history) parameters.emplace_back("key");
  const Arguments arguments = Evaluate(relations.queries(), call, parameters, !is_history);
  const std::string named = arguments.at("table").AsText();
  const TableHandle table =
      session.Open(by_path ? NameParts{"delta", named} : session.ParseArgument(named), scope.database);
  RequireUnpinned(table);
  if (is_history) return RowHistoryOf(relations, table, arguments);
  return is_diff ? DiffOf(relations, table, arguments)
                 : ChangesOf(relations, table, arguments, session.as_of());
}

}  // namespace upriver
