#include "ops/investigate/trend_query.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "base/result_builder.h"
#include "base/text.h"
#include "compare/alignment.h"
#include "compare/chained_source.h"
#include "dialect/expression.h"
#include "edit/file_edits.h"
#include "engine/conditions.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "scan/table_scan.h"

// The idea. A piece is the rows of one file that leave the table together. One scan aggregates each piece,
// and each version combines the pieces that it holds. Joining every piece to every such version would take
// quadratic time, so the versions are the leaves of a binary tree. A piece is added to the few nodes that
// exactly cover its versions, and a version combines the nodes on its path to the root.

namespace upriver {
namespace {

const std::string kLifeField = "_upriver_life";
const std::string kHiddenAtField = "_upriver_hidden_at";

/// A call of an aggregate that can be combined from its values for parts of the rows.
struct SplitCall {
  std::string function;
  std::string arguments;  ///< With their parentheses.
  std::string filter;     ///< Its FILTER clause, if any.
};

std::string CallColumn(std::size_t index) { return Format("_upriver_call_{}", index); }

/// The expression with a column in place of each such call, which joins `calls`. Nothing if it has a call
/// with DISTINCT or a window.
std::optional<std::string> TakeSplitCalls(const std::string& expression, std::vector<SplitCall>& calls) {
  static constexpr std::array<std::string_view, 7> kFunctions = {"count", "count_if", "sum", "min",
                                                                 "max",   "avg",      "mean"};
  const std::vector<Token> tokens = Tokenize(expression);
  const auto text = [&](std::size_t first, std::size_t last) {
    return expression.substr(tokens[first].begin, tokens[last].end - tokens[first].begin);
  };
  const auto closing = [&](std::size_t at) {
    for (int depth = 0;; ++at) {
      if (tokens[at].Is("(")) ++depth;
      if (tokens[at].Is(")") && --depth == 0) return at;
    }
  };
  std::string rest;
  std::size_t copied = 0;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (tokens[at].Is("OVER") || tokens[at].Is("SELECT")) return std::nullopt;
    const std::string name = Lower(tokens[at].text);
    if (tokens[at].kind != Token::Kind::kWord || !tokens[at + 1].Is("(") ||
        std::ranges::count(kFunctions, name) == 0) {
      continue;
    }
    if (tokens[at + 2].Is("DISTINCT") || tokens[at + 2].Is("ALL")) return std::nullopt;
    std::size_t end = closing(at + 1);
    SplitCall call{name == "mean" ? "avg" : name, text(at + 1, end), ""};
    if (tokens[end + 1].Is("FILTER")) {
      call.filter = text(end + 1, closing(end + 2));
      end = closing(end + 2);
    }
    rest += expression.substr(copied, tokens[at].begin - copied) + " " + CallColumn(calls.size()) + " ";
    calls.push_back(std::move(call));
    copied = tokens[end].end;
    at = end;
  }
  return rest + expression.substr(copied);
}

/// The values to keep for each piece, and how to combine them.
struct Partials {
  std::vector<std::string> of_piece;  ///< In Spark SQL.
  std::vector<std::string> of_node;   ///< In DuckDB's, as are the rest.
  std::vector<std::string> of_version;

  /// Gives the combined value.
  std::string Add(const std::string& aggregate, std::string_view combine) {
    const std::string name = Format("_upriver_part_{}", of_piece.size());
    of_piece.push_back(Format("{} AS {}", aggregate, name));
    of_node.push_back(Format("{0}({1}) AS {1}", combine, name));
    return Format("{}({})", combine, name);
  }

  /// False for a type whose parts cannot be combined.
  bool AddCall(const SplitCall& call, const Type& type) {
    if (type.is_nested() || type.kind == Type::kVoid) return false;
    const auto as = [&](std::string_view function) {
      return Format("{}{} {}", function, call.arguments, call.filter);
    };
    std::string value;
    if (call.function == "min" || call.function == "max") {
      value = Add(as(call.function), call.function);
    } else if (call.function == "sum") {
      value = Add(as("sum"), "sum");
    } else if (call.function != "avg") {
      value = Format("coalesce({}, 0)", Add(as(call.function), "sum"));
    } else if (type.kind == Type::kDecimal) {
      // Spark's average has four more decimals than its argument, unless that would pass 38 digits.
      if (type.precision == 38) return false;
      const Type total{.kind = Type::kDecimal, .precision = 38, .scale = type.scale - 4};
      const std::string sum = Format("CAST({} AS {})", Add(as("sum"), "sum"), DuckDbType(total));
      const std::string count = Format("CAST(nullif({}, 0) AS BIGINT)", Add(as("count"), "sum"));
      value = dialect::DivideDecimals({sum, total}, {count, {Type::kLong}}, type).sql;
    } else {
      const std::string sum = Add(Format("sum(CAST({} AS DOUBLE)) {}", call.arguments, call.filter), "sum");
      value = Format("{} / nullif({}, 0)", sum, Add(as("count"), "sum"));
    }
    of_version.push_back(
        Format("CAST({} AS {}) AS {}", value, DuckDbType(type), CallColumn(of_version.size())));
    return true;
  }
};

arrow::FieldVector LongColumns(const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  for (const std::string& name : names) fields.push_back(arrow::field(name, arrow::int64()));
  return fields;
}

/// Every row of every file, with `kLifeField`, the file's index, and `kHiddenAtField`, the first point at
/// which a deletion vector hides it.
std::string RowsOfLives(const TableHandle& table, const Queries& queries, const FileLives& lives) {
  const Field life{kLifeField, {Type::kLong}};
  const Field position{kRowField, {Type::kLong}};
  std::map<DefinitionPtr, std::vector<FileRead>> reads;
  std::vector<std::tuple<std::int64_t, std::int64_t, RowSet>> hidden;
  for (std::int64_t i = 0; i < std::ssize(lives.files); ++i) {
    const FileLives::File& file = lives.files[i];
    reads[file.definition].push_back({file.file, std::nullopt, {Value(Int128{i})}});
    for (const auto& [point, rows] : file.hidden) hidden.emplace_back(i, point, rows);
  }
  std::vector<SourcePtr> links;
  for (auto& [definition, files] : reads) {
    Alignment alignment(*definition, *lives.columns);
    alignment.PassThrough(life);
    alignment.PassThrough(position);
    const ScanShape shape{.definition = definition, .constants = {life}, .positions = true};
    links.push_back(alignment.Apply(FilesSource(table, lives.last_version, shape, std::move(files))));
  }
  Type columns = lives.columns->schema();
  columns.fields.insert(columns.fields.end(), {life, position});
  const std::string rows = queries.Bind(std::make_shared<ChainedSource>(columns, std::move(links)));
  if (hidden.empty())
    return Format("(SELECT *, CAST({} AS BIGINT) AS {} FROM {})", lives.points, kHiddenAtField, rows);

  const arrow::FieldVector fields = LongColumns({"life", "position", "point"});
  const Stream hidden_rows = MakeStream(arrow::schema(fields), [&, next = std::size_t{0}]() mutable -> Batch {
    if (next == hidden.size()) return nullptr;
    const auto& [index, point, positions] = hidden[next++];
    ResultBuilder batch(fields);
    for (const std::int64_t row : positions.RowsIn(0, INT64_MAX)) batch.Add({index, row, point});
    return batch.FinishBatch();
  });
  return Format(
      "(SELECT r.*, coalesce(h.point, {}) AS {} FROM {} AS r LEFT JOIN {} AS h ON r.{} = h.life AND r.{} = "
      "h.position)",
      lives.points, kHiddenAtField, rows, queries.Store(hidden_rows), kLifeField, kRowField);
}

// In the tree, the leaf of a point is node `points + point`, and the parent of a node is `node / 2`.

Stream NodesOfPieces(const FileLives& lives) {
  ResultBuilder nodes(LongColumns({"life", "hidden_at", "node"}));
  for (std::int64_t i = 0; i < std::ssize(lives.files); ++i) {
    std::vector<std::int64_t> ends = {lives.points};
    for (const auto& [point, rows] : lives.files[i].hidden) ends.push_back(point);
    for (const std::int64_t end : ends) {
      for (const FileLives::Span& span : lives.files[i].spans) {
        std::int64_t low = lives.points + span.from;
        std::int64_t high = lives.points + std::min(span.to, end);
        for (; low < high; low /= 2, high /= 2) {
          if (low % 2 == 1) nodes.Add({i, end, low++});
          if (high % 2 == 1) nodes.Add({i, end, --high});
        }
      }
    }
  }
  return nodes.Finish();
}

Stream NodesOfPoints(std::int64_t points) {
  ResultBuilder nodes(LongColumns({"point", "node"}));
  for (std::int64_t point = 0; point < points; ++point) {
    for (std::int64_t node = points + point; node > 0; node /= 2) nodes.Add({point, node});
  }
  return nodes.Finish();
}

Batch RenamedAs(const Batch& rows, const Type& columns) {
  arrow::ArrayVector arrays;
  for (int i = 0; i < rows->num_columns(); ++i)
    arrays.push_back(Conform(rows->column(i), columns.fields[i].type));
  return arrow::RecordBatch::Make(ToArrowSchema(columns), rows->num_rows(), std::move(arrays));
}

}  // namespace

TrendQuery::TrendQuery(TableHandle table, Type columns, std::string aggregates, const std::string& where)
    : table_(std::move(table)), columns_(std::move(columns)), aggregates_(std::move(aggregates)) {
  Cursor cursor(aggregates_);
  do {
    expressions_.emplace_back(TakeExpressionText(cursor));
    if (cursor.Accept("AS") || cursor.Peek().is_name()) cursor.TakeName();
  } while (cursor.Accept(","));
  if (!cursor.AtEnd()) cursor.Expected("a comma or the end of the aggregates");
  const Queries queries(table_);
  if (!where.empty()) {
    ConditionSql(where, columns_, queries);  // Says so unless it is one condition.
    where_clause_ = Format("WHERE ({}\n)", where);
  }
  const TranslatedQuery query = Translate(queries, aggregates_, queries.Bind(BatchesSource(columns_, {})));
  // Only aggregates make one row out of none.
  const Batch row = Collect(queries.Run(Format("SELECT count(*) FROM ({})", query.sql)));
  if (Longs(row, 0)[0] != 1) {
    throw Error(ErrorCode::kInvalidArgument, "a trend needs aggregates, which give one row for each version",
                "for instance: sum(total) AS revenue, count(*)");
  }
  result_ = queries.Describe(query.sql);
  for (std::size_t i = 0; i < result_.fields.size(); ++i)
    result_.fields[i].name = query.columns.fields[i].name;
}

TranslatedQuery TrendQuery::Translate(const Queries& queries, const std::string& select,
                                      const std::string& relation, const std::string& rest) const {
  TranslateOptions options = queries.translate_options();
  options.resolve = [&](const TableReference& reference) {
    if (reference.kind == TableReference::Kind::kTable && Lower(Join(reference.name, ".")) == "t" &&
        !reference.version && !reference.timestamp) {
      return relation;
    }
    throw Error(ErrorCode::kInvalidArgument, "a trend can read only t, the version at hand");
  };
  // With more columns than the table's, the relation is described by the engine instead.
  if (rest.empty())
    options.schema_of = [&](const std::string& name) { return name == relation ? &columns_ : nullptr; };
  return TranslateWithColumns(Format("SELECT {}\nFROM t {} {}", select, where_clause_, rest), options);
}

Batch TrendQuery::Over(const SourcePtr& rows) const {
  const Queries queries(table_);
  return RenamedAs(Collect(queries.Run(Translate(queries, aggregates_, queries.Bind(rows)).sql)), result_);
}

Stream TrendQuery::OverFiles(const FileLives& lives) const {
  const auto has_own_rules = [](const Field& field) {
    return field.Text(kCharVarcharKey).value_or("").starts_with("char") ||
           field.metadata.contains("__COLLATIONS");
  };
  if (AnyField(columns_, has_own_rules)) return nullptr;
  std::vector<SplitCall> calls;
  std::vector<std::string> outer;
  for (const std::string& expression : expressions_) {
    const std::optional<std::string> rest = TakeSplitCalls(expression, calls);
    if (!rest) return nullptr;
    outer.push_back(*rest);
  }
  if (calls.empty()) return nullptr;

  const Queries queries(table_);
  std::vector<std::string> whole_calls;
  for (const SplitCall& call : calls) {
    whole_calls.push_back(
        Format("{}{} {} AS {}", call.function, call.arguments, call.filter, CallColumn(whole_calls.size())));
  }
  const Type call_columns =
      Translate(queries, Join(whole_calls), queries.Bind(BatchesSource(columns_, {}))).columns;
  Partials partials;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (!partials.AddCall(calls[i], call_columns.fields[i].type)) return nullptr;
  }
  try {
    for (std::string& expression : outer) {
      expression = TranslateExpression(expression, {{call_columns, {}, ""}}, queries.translate_options());
    }
    queries.Describe(Format("SELECT {}, {} FROM {}", CallColumn(0), Join(outer),
                            queries.Bind(BatchesSource(call_columns, {}))));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSql) throw;
    return nullptr;  // What is left holds an aggregate of another kind.
  }

  const std::string pieces =
      Translate(queries, Format("{}, {}, {}", kLifeField, kHiddenAtField, Join(partials.of_piece)),
                RowsOfLives(table_, queries, lives), Format("GROUP BY {}, {}", kLifeField, kHiddenAtField))
          .sql;
  const std::string nodes = Format(
      "SELECT node, {} FROM ({}) AS p JOIN {} AS c ON p.{} = c.life AND p.{} = c.hidden_at GROUP BY node",
      Join(partials.of_node), pieces, queries.Store(NodesOfPieces(lives)), kLifeField, kHiddenAtField);
  const std::string versions =
      Format("SELECT point, {} FROM {} AS v LEFT JOIN ({}) AS n USING (node) GROUP BY point",
             Join(partials.of_version), queries.Store(NodesOfPoints(lives.points)), nodes);
  const Batch rows = RenamedAs(
      Collect(queries.Run(Format("SELECT {} FROM ({}) ORDER BY point", Join(outer), versions))), result_);
  return StreamOf(rows->schema(), {rows});
}

}  // namespace upriver
