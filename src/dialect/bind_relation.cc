#include <algorithm>
#include <ranges>
#include <set>

#include "dialect/binder.h"

namespace upriver::dialect {
namespace {

Exprs ValuesOf(const Columns& columns, bool hidden_too = false) {
  Exprs values;
  for (const Column& column : columns) {
    if (hidden_too || (!column.hidden && !column.is_file_metadata)) values.push_back(column.value);
  }
  return values;
}

Names SharedNames(const Columns& left, const Columns& right) {
  Names names;
  for (const Expr& value : ValuesOf(left)) {
    if (Scope{right}.Find({value.name})) names.push_back(value.name);
  }
  return names;
}

/// Hides one side's USING column, and gives its value.
Expr TakeJoinColumn(Columns& columns, const std::string& name) {
  const Scope scope{columns};
  const auto value = scope.Find({name});
  if (!value) scope.Missing({name});
  for (Column& column : columns) column.hidden = column.hidden || column.value.sql == value->sql;
  return *value;
}

/// Whether a name in the text asks for the files that rows are in.
bool MentionsFileMetadata(const Cursor& cursor) {
  return std::ranges::any_of(cursor.tokens(), [](const Token& token) {
    return token.is_name() && (Lower(token.text) == kFileMetadataColumn || token.Is("input_file_name"));
  });
}

/// Adds `_metadata`, and each of its fields as a column that it qualifies, so that a filter on one stays
/// plain.
void AddFileMetadata(const Exprs& fields, Names qualifier, Columns& columns) {
  if (fields.empty()) return;
  Expr whole = MakeStruct(fields);
  whole.name = kFileMetadataColumn;
  columns.push_back({.value = std::move(whole), .qualifier = qualifier, .is_file_metadata = true});
  qualifier.push_back(kFileMetadataColumn);
  for (const Expr& field : fields)
    columns.push_back({.value = field, .qualifier = qualifier, .hidden = true, .is_file_metadata = true});
}

/// Whether their common type would make something else of a string, which Spark does not do in VALUES.
bool MixesText(const Type& a, const Type& b) {
  if (a.kind == Type::kVoid || b.kind == Type::kVoid) return false;
  for (std::size_t i = 0; i < std::min(a.fields.size(), b.fields.size()); ++i) {
    if (MixesText(a.fields[i].type, b.fields[i].type)) return true;
  }
  return (a.kind == Type::kString) != (b.kind == Type::kString);
}

}  // namespace

Source Binder::Enclose(const Rows& rows, const Names& qualifier) {
  const std::string alias = NewAlias();
  Source source;
  Names names;
  std::set<std::string> taken;
  for (const Expr& column : rows.columns) {
    std::string name = column.name;
    // Spark lets two columns share a name, and DuckDB does not.
    while (name.empty() || !taken.insert(Lower(name)).second) name += Format("_{}", names.size());
    names.push_back(QuoteIdentifier(name));
    source.columns.push_back({{Format("{}.{}", alias, names.back()), column.type, column.name, std::nullopt,
                               column.padded_length, column.collated_column},
                              qualifier});
  }
  source.sql = Format("({}) AS {}({})", rows.sql, alias, Join(names));
  return source;
}

std::string Binder::Convert(const Rows& rows, const Exprs& columns) {
  const auto duckdb_type = [](const Expr& column) { return DuckDbType(column.type); };
  if (std::ranges::equal(rows.columns, columns, {}, duckdb_type, duckdb_type)) return rows.sql;
  const Source source = Enclose(rows);
  Exprs values = ValuesOf(source.columns);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = Cast(values[i], columns[i].type, &options_.zone);
  return Format("{} FROM {}", SelectList(values), source.sql);
}

Source Binder::BindRelation(const Relation& relation, const Scope* outer, const Columns& left) {
  return Locate(cursor_, *relation.token, [&] {
    if (relation.kind == Relation::kLateralView) return BindLateralView(relation, outer);
    if (relation.kind == Relation::kPivot) return BindPivot(relation, outer);
    const Scope scope{relation.lateral || relation.kind == Relation::kFunction ? left : Columns{}, outer};
    Source source;
    if (relation.kind == Relation::kJoin) source = BindJoin(relation, outer);
    if (relation.kind == Relation::kTable) source = BindTable(relation);
    if (relation.kind == Relation::kQuery) source = Enclose(BindQuery(*relation.query, &scope));
    if (relation.kind == Relation::kValues) source = Enclose(BindValues(relation, scope));
    if (relation.kind == Relation::kFunction) {
      const std::string name = Lower(relation.table.name[0]);
      source = name == "range" || IsGenerator(name) ? Enclose(BindTableFunction(relation, scope))
                                                    : BindTable(relation);
    }
    if (relation.alias.empty()) return source;
    Exprs values = ValuesOf(source.columns);
    Rename(values, relation.column_aliases);
    Columns columns = Qualify(values, {relation.alias});
    for (Column& column : source.columns) {
      if (!column.is_file_metadata) continue;
      column.qualifier = column.hidden ? Names{relation.alias, kFileMetadataColumn} : Names{relation.alias};
      columns.push_back(std::move(column));
    }
    return Source{source.sql, std::move(columns)};
  });
}

Expr Binder::BindConstant(const Node& node) {
  Expr value = Bind(node, {});
  Names definitions;
  bool names_one = false;
  for (const NamedQuery& named : named_queries_) {
    if (named.definition.empty()) continue;
    definitions.push_back(named.definition);
    names_one |= value.sql.find(named.rows.sql) != std::string::npos;
  }
  if (names_one) value.sql = Format("(WITH RECURSIVE {} SELECT {})", Join(definitions), value.sql);
  return value;
}

TableReference Binder::BindReference(const Relation& relation) {
  TableReference table = relation.table;
  if (relation.version) {
    const Node& node = *relation.version;
    const Expr value = BindConstant(node);
    if (!value.literal && !value.type.is_integer() && value.kind() != Type::kString)
      cursor_.Fail(*node.token, "VERSION AS OF takes a whole number or a string");
    table.version = value.literal;
    if (!value.literal) table.computed_version = value.sql;
  }
  if (relation.timestamp) {
    const Expr value = BindConstant(*relation.timestamp);
    if (!IsTemporal(value.type) && value.kind() != Type::kString) {
      cursor_.Fail(*relation.timestamp->token, "TIMESTAMP AS OF takes a string, a date or a timestamp",
                   "put the time in quotes, as in '2026-08-01'");
    }
    table.timestamp = value.sql;
  }
  for (const Node& argument : relation.arguments) {
    table.arguments.push_back(
        {argument.names.empty() ? "" : argument.names[0], BindConstant(argument.children[0]).sql});
  }
  return table;
}

Source Binder::BindTable(const Relation& relation) {
  TableReference table = BindReference(relation);
  if (table.kind == TableReference::Kind::kTable && table.name.size() == 1) {
    for (const NamedQuery& named : std::views::reverse(named_queries_)) {
      if (!EqualsIgnoreCase(named.name, table.name[0])) continue;
      if (table.names_a_version())
        throw Problem(Format("{} is a query of the WITH clause, which has no versions", named.name));
      return Enclose(named.rows, table.name);
    }
  }
  if (!options_.resolve) Unsupported("reading a table here");
  if (!mentions_file_metadata_) mentions_file_metadata_ = MentionsFileMetadata(cursor_);
  table.wants_file_metadata = *mentions_file_metadata_;
  const std::string text = options_.resolve(table);
  Source source{"", {}};
  const std::string alias = NewAlias();
  source.sql = Format("{} AS {}", text, alias);
  const Type* schema = options_.schema_of ? options_.schema_of(text) : nullptr;
  const auto column_sql = [&](const std::string& name) {
    return Format("{}.{}", alias, QuoteIdentifier(name));
  };
  if (schema != nullptr) {
    Exprs file_metadata;
    for (const Field& field : schema->fields) {
      if (const auto name = field.Text(kFileMetadataKey)) {
        file_metadata.push_back({column_sql(field.name), field.type, *name});
      } else {
        source.columns.push_back({Declared(column_sql(field.name), field), table.name});
      }
    }
    AddFileMetadata(file_metadata, table.name, source.columns);
    return source;
  }
  for (const DescribedColumn& column : options_.describe("SELECT * FROM " + text)) {
    bool exact = true;
    Expr value{column_sql(column.name), ParseDuckDbType(column.type, exact), column.name};
    if (!exact) value.sql = Format("CAST({} AS {})", value.sql, DuckDbType(value.type));
    source.columns.push_back({std::move(value), table.name});
  }
  return source;
}

Rows Binder::BindTableFunction(const Relation& relation, const Scope& scope) {
  Call call{Lower(relation.table.name[0]), {}, options_.zone};
  for (const Node& argument : relation.arguments) call.arguments.push_back(Bind(argument.children[0], scope));
  if (call.name != "range") {
    const Exprs columns = Generate(call);
    return {SelectList(columns), columns};
  }
  Exprs bounds =
      call.Require({Arg::kBigint, Optional(Arg::kBigint), Optional(Arg::kBigint), Optional(Arg::kBigint)});
  bounds.resize(std::min<std::size_t>(bounds.size(), 3));  // The fourth is a number of partitions.
  return {Format("FROM range({})", JoinSql(bounds)), {{"", {Type::kLong}, "id"}}};
}

Rows Binder::BindValues(const Relation& relation, const Scope& scope) {
  std::vector<Exprs> rows;
  Exprs columns;
  for (const Node& row : relation.arguments) {
    rows.push_back(row.kind == Node::kCall && row.text == "struct" && row.token->Is("(")
                       ? BindAll(row.children, scope)
                       : Exprs{Bind(row, scope)});
    Exprs& values = rows.back();
    if (values.size() == 1 && IsStruct(values[0].type))
      values = Scope{Qualify(values)}.Expand({values[0].name});
    while (rows.size() == 1 && columns.size() < values.size())
      columns.push_back({"", {}, Format("col{}", columns.size() + 1)});
    Locate(cursor_, *row.token, [&] {
      if (values.size() != columns.size())
        throw Problem(Format("this row has {}, but the first has {}", Plural(std::ssize(values), "value"),
                             columns.size()));
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (MixesText(columns[i].type, values[i].type)) {
          throw Problem(Format("value {} of this row is of type {}, but above it is {}", i + 1,
                               Spelling(values[i].type), Spelling(columns[i].type)),
                        "write them alike, or CAST them to one type");
        }
        columns[i].type = CommonType(columns[i].type, values[i].type);
      }
    });
  }
  Names texts;
  for (Exprs& values : rows) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = Cast(values[i], columns[i].type, &options_.zone);
    texts.push_back(Format("({})", JoinSql(values)));
  }
  return {"VALUES " + Join(texts), columns};
}

Source Binder::BindJoin(const Relation& relation, const Scope* outer) {
  Source left = BindRelation(relation.inputs[0], outer);
  Source right = BindRelation(relation.inputs[1], outer, left.columns);
  const std::string& kind = relation.join;
  Columns columns;
  Exprs conditions;
  for (const std::string& name :
       relation.natural ? SharedNames(left.columns, right.columns) : relation.using_columns) {
    const Exprs sides{TakeJoinColumn(left.columns, name), TakeJoinColumn(right.columns, name)};
    conditions.push_back(Equate(sides[0], sides[1]));
    // The shared column comes from the side that always has a row.
    Expr shared = kind == "RIGHT" ? sides[1] : sides[0];
    if (kind == "FULL") shared = CallFunction({"coalesce", sides, options_.zone});
    shared.name = name;
    columns.push_back({std::move(shared)});
  }
  columns.insert(columns.end(), left.columns.begin(), left.columns.end());
  const std::size_t left_count = columns.size();
  columns.insert(columns.end(), right.columns.begin(), right.columns.end());
  for (const Node& condition : relation.arguments)
    conditions.push_back(BindCondition(condition, {columns, outer}));
  if (kind == "SEMI" || kind == "ANTI") columns.resize(left_count);
  if (conditions.empty() && kind == "INNER")
    return {Format("({} CROSS JOIN {})", left.sql, right.sql), columns};
  return {Format("({} {} JOIN {} ON {})", left.sql, kind, right.sql,
                 conditions.empty() ? "true" : JoinSql(conditions, " AND ")),
          columns};
}

/// A pivot is a GROUP BY with one copy of each aggregate for each value of the key, filtered to that value's
/// rows.
Source Binder::BindPivot(const Relation& relation, const Scope* outer) {
  const Source input = BindRelation(relation.inputs[0], outer);
  const Scope scope{input.columns, outer};
  const Node& key = relation.pivot[0];
  // The columns that the clause does not mention are the groups.
  Exprs values = ValuesOf(input.columns);
  std::vector<Names> mentioned;
  CollectColumns(key, {}, mentioned);
  for (const Node& aggregate : relation.arguments) CollectColumns(aggregate, {}, mentioned);
  for (const Names& name : mentioned) {
    std::erase_if(values,
                  [&](const Expr& value) { return scope.Find(name).value_or(Expr{}).sql == value.sql; });
  }
  WarnOfCollations(values, options_);
  WarnOfCollations({Bind(key, scope)}, options_);
  const std::string groups = values.empty() ? "()" : JoinSql(values);
  for (const Expr& label : BindAll({relation.pivot.begin() + 1, relation.pivot.end()}, {})) {
    Scope filtered = scope;
    filtered.pivot_filter = ApplyOperator("<=>", {Bind(key, scope), label}, options_.zone).sql;
    for (const Expr& value : BindAll(relation.arguments, filtered)) {
      values.push_back(
          Make(value.type, "CASE WHEN bool_or($2) THEN $1 END", {value, Verbatim(filtered.pivot_filter)}));
      values.back().name =
          relation.arguments.size() == 1 ? label.name : Format("{}_{}", label.name, value.name);
    }
  }
  return Enclose({Format("{} FROM {} GROUP BY {}", SelectList(values), input.sql, groups), values},
                 {relation.alias});
}

Source Binder::BindLateralView(const Relation& relation, const Scope* outer) {
  const Source input = BindRelation(relation.inputs[0], outer);
  Exprs values = ValuesOf(input.columns, true);
  for (Expr& value : BindGenerator(relation.arguments[0], relation.column_aliases, {input.columns, outer}))
    values.push_back(std::move(value));
  Source view = Enclose({Format("{} FROM {}", SelectList(values), input.sql), values}, {relation.alias});
  for (std::size_t i = 0; i < input.columns.size(); ++i) {
    view.columns[i].qualifier = input.columns[i].qualifier;
    view.columns[i].hidden = input.columns[i].hidden;
    view.columns[i].is_file_metadata = input.columns[i].is_file_metadata;
  }
  return view;
}

}  // namespace upriver::dialect
