#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "edit/assignments.h"
#include "edit/merge_bounds.h"
#include "edit/row_edit.h"
#include "ops/change/dml.h"
#include "write/definition_change.h"
#include "write/identity.h"
#include "write/stored_expressions.h"

namespace upriver {
namespace {

using When = MergeClause::When;
using Action = MergeClause::Action;

const std::string kClauseField = "_upriver_clause";
const std::string kSourceField = "_upriver_source";

RowAction RowActionOf(Action action) {
  if (action == Action::kUpdate) return RowAction::kUpdate;
  return action == Action::kDelete ? RowAction::kDelete : RowAction::kInsert;
}

std::string ActionName(Action action) {
  if (action == Action::kUpdate) return "update";
  return action == Action::kDelete ? "delete" : "insert";
}

/// As in Spark, the fields of an `updated` struct that the source's lacks keep their values.
void AddStarValue(const TypedValue& value, const Field* updated, std::vector<TypedValue>& values) {
  const bool are_structs =
      updated != nullptr && updated->type.kind == Type::kStruct && value.type.kind == Type::kStruct;
  if (!are_structs || SameShape(MergeSchemas(value.type, updated->type), value.type)) {
    values.push_back(value);
    return;
  }
  for (const Field& field : value.type.fields) {
    TypedValue inner{value.path, Format("struct_extract({}, {})", value.sql, QuoteString(field.name)),
                     field.type};
    inner.path.push_back(field.name);
    AddStarValue(inner, updated->type.Find(field.name), values);
  }
}

/// A clause's condition is evaluated once for each column, and must give one answer.
void RequireDeterministic(const Expression& condition) {
  const std::vector<Token> tokens = Tokenize(condition.duckdb);
  const auto is_random = [](const Token& name, const Token& next) {
    return (name.Is("random") || name.Is("uuid")) && next.Is("(");
  };
  if (std::ranges::adjacent_find(tokens, is_random) == tokens.end()) return;
  throw Error(ErrorCode::kUnsupported, Format("a MERGE condition cannot be random, as {} is", condition.text),
              "compute the random value in the source");
}

/// A MERGE is one join of the target with the source, which gives each row the number of the clause that
/// takes it and the values that the clause would write. The source is stored first, so that it is read only
/// once. After a check that no target row was matched twice, one `RowEdit` applies the joined rows.
class MergePlanner {
 public:
  MergePlanner(const Target& target, const MergeSpec& spec)
      : target_(target),
        spec_(spec),
        queries_(target.queries),
        plan_(target.table, target.state, target.queries),
        transaction_(*plan_.transaction),
        alias_(QuoteIdentifier(target.alias)),
        source_alias_(QuoteIdentifier(spec.source_alias)),
        source_type_(queries_.Describe(spec.source)) {}

  EditPlan Plan() {
    const Time started = transaction_.table().context().now();
    if (Has(When::kMatched) || Has(When::kNotMatchedBySource)) transaction_.RequireRemovable();
    if (target_.is_also_read) transaction_.ReadWholeTable();
    source_ = queries_.Materialize(Format("SELECT *, true AS {} FROM ({})", kSourceField, spec_.source),
                                   source_type_);
    ResolveValues();
    has_row_checks_ = !RowChecksOf(*transaction_.definition()).empty();
    plan_.edit = std::make_unique<RowEdit>(
        transaction_, queries_,
        Has(When::kNotMatchedBySource) ? Predicate() : MatchableRows(target_, spec_, source_, source_type_));
    for (const Field& field : schema().fields) {
      if (IsKeptOnUpdate(field)) plan_.edit->KeepOnUpdate(field.name);
    }
    const std::string joined = queries_.Materialize(JoinQuery(plan_.edit->rows()));
    std::string changes = Format("(SELECT * FROM {} WHERE {} IS NOT NULL)", joined, kClauseField);
    if (const std::int64_t rows = Has(When::kMatched) ? CountMultipleMatches(joined) : 0; rows > 0) {
      if (!OnlyDeletesMatches()) {
        throw Error(ErrorCode::kSql,
                    Format("cannot merge: multiple source rows match the same target row, for {}",
                           Plural(rows, "row")),
                    "nothing was committed; keep one source row for each key, or make the ON condition tell "
                    "them apart");
      }
      changes = queries_.Materialize(
          Format("SELECT * FROM {0} QUALIFY {1} IS NULL OR row_number() OVER (PARTITION BY {1}, {2}) = 1",
                 changes, kFileField, kRowField));
    }
    plan_.changes = changes;
    plan_.describe = Describer(started);
    return std::move(plan_);
  }

 private:
  const Type& schema() const { return transaction_.definition()->schema(); }
  bool Has(When when) const { return std::ranges::count(spec_.clauses, when, &MergeClause::when) > 0; }

  /// The one case in which several source rows may match a target row, as they all do the same to it.
  bool OnlyDeletesMatches() const {
    const auto clause = std::ranges::find(spec_.clauses, When::kMatched, &MergeClause::when);
    return std::ranges::count(spec_.clauses, When::kMatched, &MergeClause::when) == 1 &&
           clause->action == Action::kDelete && !clause->condition;
  }

  std::vector<TypedValue> StarValues(const MergeClause& clause) const {
    std::vector<TypedValue> values;
    for (const Field& field : schema().fields) {
      const bool may_lack = spec_.merge_schema || field.metadata.contains(kGenerationKey) ||
                            IsIdentity(field) ||
                            (clause.action == Action::kInsert && field.metadata.contains(kDefaultKey));
      if (may_lack || source_type_.Find(field.name) != nullptr) continue;
      throw Error(ErrorCode::kSql, Format("the source has no column '{}', which * needs", field.name),
                  "add it to the source, list the columns, or use MERGE WITH SCHEMA EVOLUTION");
    }
    for (const Field& field : source_type_.fields) {
      if (!spec_.merge_schema && schema().Find(field.name) == nullptr) continue;
      const TypedValue value{{field.name}, source_alias_ + "." + QuoteIdentifier(field.name), field.type};
      AddStarValue(value, clause.action == Action::kUpdate ? schema().Find(field.name) : nullptr, values);
    }
    return values;
  }

  /// Works out each clause's values, after adding the columns that schema evolution asks for.
  void ResolveValues() {
    const std::string target = queries_.Bind(BatchesSource(schema(), {})) + " AS " + alias_;
    const std::string source = source_ + " AS " + source_alias_;
    std::vector<std::vector<TypedValue>> typed;
    for (const MergeClause& clause : spec_.clauses) {
      typed.push_back(clause.star
                          ? StarValues(clause)
                          : TypeAssignments(target_, schema(), clause.assignments, target + ", " + source));
      if (!spec_.merge_schema) continue;
      for (const TypedValue& value : typed.back()) {
        // Only what the source has can become a column, so that a misspelt name is still an error.
        const auto fields = FindStructPath(source_type_, value.path);
        if (fields.empty()) continue;
        Type incoming = fields.back()->type;
        for (const Field* field : fields | std::views::reverse)
          incoming = Type::Struct({{field->name, incoming}});
        transaction_.Define(WithRoomFor(transaction_.definition(), incoming, true));
      }
    }
    for (std::size_t i = 0; i < typed.size(); ++i) {
      const bool inserts = spec_.clauses[i].action == Action::kInsert;
      values_.push_back(
          NewValues(target_, schema(), typed[i], inserts ? RowKind::kInserted : RowKind::kUpdated));
    }
  }

  /// An expression that gives a joined row the value of the first clause that takes it, or NULL if none does.
  /// It names each condition once, and nests so that a condition sees only the rows that its clause is for.
  std::string ByClause(const std::vector<std::string>& values) const {
    const std::array<std::pair<When, std::string>, 3> kinds_of_row = {
        {{When::kMatched, Format("{} IS NOT NULL AND {}", kFileField, kSourceField)},
         {When::kNotMatched, kFileField + " IS NULL"},
         {When::kNotMatchedBySource, kSourceField + " IS NULL"}}};
    std::string cases;
    for (const auto& [when, is_that_kind] : kinds_of_row) {
      if (!Has(when)) continue;
      std::string conditional;
      std::string otherwise = "NULL";
      for (std::size_t i = 0; i < spec_.clauses.size(); ++i) {
        const MergeClause& clause = spec_.clauses[i];
        if (clause.when != when) continue;
        if (!clause.condition) {
          otherwise = values[i];
          break;
        }
        conditional += Format(" WHEN {} THEN {}", clause.condition->duckdb, values[i]);
      }
      cases += Format(" WHEN {} THEN {}", is_that_kind,
                      conditional.empty() ? otherwise : Format("CASE{} ELSE {} END", conditional, otherwise));
    }
    return Format("CASE{} END", cases);
  }

  /// Whether no update needs the column, so that the join need not read it from the target.
  bool IsKeptOnUpdate(const Field& field) const {
    for (std::size_t i = 0; i < spec_.clauses.size(); ++i) {
      if (spec_.clauses[i].action == Action::kUpdate && values_[i].contains(field.name)) return false;
    }
    return !has_row_checks_;
  }

  /// The value of a column under each clause; nothing if it need not be in the changes.
  std::optional<std::string> ColumnCase(const Field& field, bool is_needed) const {
    const std::string name = QuoteIdentifier(field.name);
    std::vector<std::string> values(spec_.clauses.size(), "NULL");
    std::vector<std::string> writes(spec_.clauses.size(), "false");
    std::set<std::string> distinct;
    for (std::size_t i = 0; i < spec_.clauses.size(); ++i) {
      const Action action = spec_.clauses[i].action;
      if (action == Action::kDelete || (action == Action::kUpdate && IsKeptOnUpdate(field))) continue;
      if (const auto assigned = values_[i].find(field.name); assigned != values_[i].end()) {
        values[i] = assigned->second;
        is_needed = true;
      } else {
        values[i] = action == Action::kInsert ? DefaultSql(field, queries_) : alias_ + "." + name;
      }
      writes[i] = "true";
      distinct.insert(values[i]);
    }
    if (!is_needed || distinct.empty()) return std::nullopt;
    if (distinct.size() > 1) return ByClause(values);
    // A value that all clauses share is named once. DuckDB's hash of an expression loses a part that it holds
    // twice, so its optimiser would find all such columns alike and compare every pair.
    const std::string& shared = *distinct.begin();
    if (shared == source_alias_ + "." + name) return shared;
    return Format("CASE WHEN {} THEN {} END", ByClause(writes), shared);
  }

  std::string WithGeneratedColumns(const std::string& query) const {
    std::vector<std::string> items;
    for (const Field& field : schema().fields) {
      std::vector<std::string> clauses;
      for (std::size_t i = 0; i < spec_.clauses.size(); ++i) {
        if (spec_.clauses[i].action != Action::kDelete && !values_[i].contains(field.name))
          clauses.push_back(std::to_string(i));
      }
      if (!field.metadata.contains(kGenerationKey) || clauses.empty()) continue;
      items.push_back(Format("CASE WHEN {0} IN ({1}) THEN {2} ELSE {3} END AS {3}", kClauseField,
                             Join(clauses), GeneratedSql(field, *transaction_.definition(), queries_),
                             QuoteIdentifier(field.name)));
    }
    return items.empty() ? query : Format("SELECT * REPLACE ({}) FROM ({})", Join(items), query);
  }

  std::string JoinQuery(const std::string& rows) const {
    const bool keeps_source = Has(When::kNotMatched);
    const bool keeps_target = Has(When::kNotMatchedBySource);
    std::vector<std::string> numbers;
    std::vector<std::string> actions;
    for (const MergeClause& clause : spec_.clauses) {
      if (clause.condition) RequireDeterministic(*clause.condition);
      numbers.push_back(std::to_string(numbers.size()));
      actions.push_back(ActionSql(RowActionOf(clause.action)));
    }
    const std::string clause_number = ByClause(numbers);
    std::string items = Format("{} AS {}, {} AS {}, {}, {}", clause_number, kClauseField, ByClause(actions),
                               kActionField, kFileField, kRowField);
    const bool needs_whole_rows = keeps_source || has_row_checks_;
    for (const Field& field : schema().fields) {
      if (const auto value = ColumnCase(field, needs_whole_rows))
        items += Format(", {} AS {}", *value, QuoteIdentifier(field.name));
    }
    // As in Spark, a match that no clause takes still counts as one, unless all clauses are for matches.
    const bool keeps_idle_matches = Has(When::kMatched) && (keeps_source || keeps_target);
    const char* join = keeps_target ? "LEFT" : "INNER";
    if (keeps_source) join = keeps_target ? "FULL" : "RIGHT";
    return WithGeneratedColumns(
        Format("SELECT {0} FROM {1} AS {2} {3} JOIN {4} AS {5} ON {6} WHERE {7} IS NOT NULL{8}", items, rows,
               alias_, join, source_, source_alias_, spec_.on.duckdb, clause_number,
               keeps_idle_matches ? Format(" OR ({} IS NOT NULL AND {})", kFileField, kSourceField) : ""));
  }

  std::int64_t CountMultipleMatches(const std::string& joined) const {
    return queries_.Number(
        Format("SELECT count(*) FROM (SELECT 1 FROM {0} WHERE {1} IS NOT NULL GROUP BY {1}, {2} HAVING "
               "count(*) > 1)",
               joined, kFileField, kRowField));
  }

  JsonObject Parameters() const {
    std::map<When, std::vector<std::string>> lists;
    for (const MergeClause& clause : spec_.clauses) {
      JsonObject json;
      if (clause.condition) json.Add("predicate", ListJson({clause.condition->text}));
      json.Add("actionType", ActionName(clause.action));
      lists[clause.when].push_back(json.str());
    }
    const auto list = [&](When when) { return "[" + Join(lists[when], ",") + "]"; };
    return JsonObject()
        .Add("predicate", ListJson({spec_.on.text}))
        .Add("matchedPredicates", list(When::kMatched))
        .Add("notMatchedPredicates", list(When::kNotMatched))
        .Add("notMatchedBySourcePredicates", list(When::kNotMatchedBySource));
  }

  std::function<Operation(const EditOutcome&)> Describer(Time started) const {
    std::map<Action, std::int64_t> by_source = {{Action::kUpdate, 0}, {Action::kDelete, 0}};
    for (std::size_t i = 0; i < spec_.clauses.size(); ++i) {
      if (spec_.clauses[i].when != When::kNotMatchedBySource) continue;
      by_source[spec_.clauses[i].action] +=
          queries_.Number(Format("SELECT count(*) FROM {} WHERE {} = {}", plan_.changes, kClauseField, i));
    }
    const std::int64_t source_rows = queries_.Number("SELECT count(*) FROM " + source_);
    return [=, parameters = Parameters(),
            context = target_.table.shared_context()](const EditOutcome& outcome) {
      const EditCounts& counts = outcome.edited;
      Metrics metrics = {{"numSourceRows", source_rows},
                         {"numOutputRows", counts.inserted_rows + counts.updated_rows + counts.copied_rows},
                         {"numTargetRowsInserted", counts.inserted_rows},
                         {"numTargetRowsUpdated", counts.updated_rows},
                         {"numTargetRowsDeleted", counts.deleted_rows},
                         {"numTargetRowsCopied", counts.copied_rows},
                         {"numTargetRowsMatchedUpdated", counts.updated_rows - by_source.at(Action::kUpdate)},
                         {"numTargetRowsMatchedDeleted", counts.deleted_rows - by_source.at(Action::kDelete)},
                         {"numTargetRowsNotMatchedBySourceUpdated", by_source.at(Action::kUpdate)},
                         {"numTargetRowsNotMatchedBySourceDeleted", by_source.at(Action::kDelete)},
                         {"numTargetFilesAdded", counts.added_files},
                         {"numTargetFilesRemoved", counts.removed_files},
                         {"numTargetBytesAdded", counts.added_bytes},
                         {"numTargetBytesRemoved", counts.removed_bytes},
                         {"numTargetChangeFilesAdded", counts.change_files},
                         {"numTargetDeletionVectorsAdded", counts.added_vectors},
                         {"numTargetDeletionVectorsRemoved", counts.removed_vectors},
                         {"numTargetDeletionVectorsUpdated", counts.updated_vectors},
                         {"executionTimeMs", (context->now() - started).count()}};
      return Operation{"MERGE", parameters, std::move(metrics)};
    };
  }

  const Target& target_;
  const MergeSpec& spec_;
  const Queries& queries_;
  EditPlan plan_;
  Transaction& transaction_;
  std::string alias_;
  std::string source_alias_;
  Type source_type_;
  bool has_row_checks_ = false;
  std::string source_;
  /// For each clause, by column.
  std::vector<std::map<std::string, std::string>> values_;
};

}  // namespace

EditPlan PlanMerge(const Target& target, const MergeSpec& spec) { return MergePlanner(target, spec).Plan(); }

}  // namespace upriver
