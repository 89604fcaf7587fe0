#include "dialect/parser.h"

namespace upriver::dialect {
namespace {

Relation Joined(const Token& token, std::string join, Relation left, Relation right) {
  Relation joined{.kind = Relation::kJoin, .token = &token, .join = std::move(join)};
  joined.inputs.push_back(std::move(left));
  joined.inputs.push_back(std::move(right));
  return joined;
}

/// Empty, with nothing consumed, unless a join follows.
std::string TakeJoinKind(Cursor& cursor) {
  if (cursor.Accept("JOIN") || cursor.Accept("INNER JOIN") || cursor.Accept("CROSS JOIN")) return "INNER";
  for (const char* kind : {"SEMI", "ANTI"}) {
    if (cursor.Accept(Format("LEFT {} JOIN", kind)) || cursor.Accept(Format("{} JOIN", kind))) return kind;
  }
  for (const char* kind : {"LEFT", "RIGHT", "FULL"}) {
    if (!cursor.Accept(kind)) continue;
    cursor.Accept("OUTER");
    cursor.Expect("JOIN");
    return kind;
  }
  return "";
}

}  // namespace

Relation Parser::From() {
  Nesting nesting(*this);
  Relation from = Joins();
  while (cursor_.At(",") || cursor_.At("LATERAL VIEW")) {
    nesting.Deepen();
    const Token& token = cursor_.Peek();
    from =
        cursor_.Accept(",") ? Joined(token, "INNER", std::move(from), Joins()) : LateralView(std::move(from));
  }
  if (cursor_.At("PIVOT (")) from = Pivot(std::move(from));
  if (cursor_.At("UNPIVOT")) Refuse("UNPIVOT", "use stack()");
  return from;
}

Relation Parser::Joins() {
  Nesting nesting(*this);
  Relation left = RelationPrimary();
  while (true) {
    const Token& token = cursor_.Peek();
    const bool natural = cursor_.Accept("NATURAL");
    std::string kind = TakeJoinKind(cursor_);
    if (kind.empty() && natural) cursor_.Expected("JOIN");
    if (kind.empty()) return left;
    nesting.Deepen();
    left = Joined(token, std::move(kind), std::move(left), RelationPrimary());
    left.natural = natural;
    if (natural) continue;
    if (cursor_.Accept("ON")) {
      left.arguments.push_back(Expression());
    } else if (cursor_.Accept("USING")) {
      left.using_columns = cursor_.TakeNameList();
    }
  }
}

Relation Parser::Pivot(Relation input) {
  Relation pivot{Relation::kPivot, &cursor_.Peek()};
  pivot.inputs.push_back(std::move(input));
  cursor_.Expect("PIVOT (");
  do {
    pivot.arguments.push_back(SelectItem());
  } while (cursor_.Accept(","));
  cursor_.Expect("FOR");
  pivot.pivot.push_back(Primary());
  cursor_.Expect("IN (");
  do {
    pivot.pivot.push_back(SelectItem());
  } while (cursor_.Accept(","));
  cursor_.Expect(") )");
  if (cursor_.Accept("AS") || AtAlias()) pivot.alias = cursor_.TakeName();
  return pivot;
}

Relation Parser::LateralView(Relation input) {
  Relation view{Relation::kLateralView, &cursor_.Peek()};
  view.inputs.push_back(std::move(input));
  cursor_.Expect("LATERAL VIEW");
  const bool outer = cursor_.Accept("OUTER");
  if (!cursor_.Peek().is_name()) cursor_.Expected("a function such as explode");
  view.arguments.push_back(Call());
  if (std::string& name = view.arguments[0].text; outer && !name.ends_with("_outer")) name += "_outer";
  if (!cursor_.At("AS") && AtAlias()) view.alias = cursor_.TakeName();
  if (cursor_.Accept("AS") || AtAlias()) {
    do {
      view.column_aliases.push_back(cursor_.TakeName());
    } while (cursor_.Accept(","));
  }
  return view;
}

Relation Parser::RelationPrimary() {
  const Nesting nesting(*this);
  const bool lateral = cursor_.Accept("LATERAL");
  Relation relation{Relation::kQuery, &cursor_.Peek()};
  if (cursor_.At("VALUES") && AtQuery(cursor_)) {
    relation = Values();
  } else if (cursor_.Accept("(")) {
    if (cursor_.At("DESCRIBE") || cursor_.At("DESC")) {
      relation = Described();
    } else if (AtQuery(cursor_)) {
      relation.query = std::make_shared<Query>(TakeQuery());
    } else {
      relation = From();
    }
    cursor_.Expect(")");
  } else if (cursor_.Peek().is_name() && cursor_.Peek(1).Is("(")) {
    relation.kind = Relation::kFunction;
    relation.table = {TableReference::Kind::kFunction, {cursor_.TakeName()}};
    cursor_.Expect("(");
    while (!cursor_.Accept(")")) {
      if (!relation.arguments.empty() && !cursor_.Accept(",")) cursor_.Expected("',' or ')'");
      Node argument{Node::kAlias, &cursor_.Peek()};
      if (cursor_.Peek(1).Is("=>")) {
        argument.names = {cursor_.TakeName()};
        cursor_.Take();
      }
      argument.children.push_back(Expression());
      relation.arguments.push_back(std::move(argument));
    }
  } else {
    relation = TableWithVersion();
  }
  if (cursor_.At("TABLESAMPLE")) Refuse("TABLESAMPLE", "use WHERE rand() < 0.1, or LIMIT");
  relation.lateral = lateral;
  Alias(relation);
  return relation;
}

void Parser::Alias(Relation& relation) {
  if (!cursor_.Accept("AS") && !AtAlias()) return;
  relation.alias = cursor_.TakeName();
  if (cursor_.At("(")) relation.column_aliases = cursor_.TakeNameList();
  if (cursor_.At("VERSION AS OF") || cursor_.At("TIMESTAMP AS OF")) {
    cursor_.Fail(cursor_.Peek(), "syntax error: AS OF comes before the alias",
                 "write orders VERSION AS OF 3 AS old");
  }
}

Relation Parser::Values() {
  Relation values{Relation::kValues, &cursor_.Take()};
  values.arguments = ExpressionList();
  return values;
}

Relation Parser::Described() {
  Relation relation{Relation::kTable, &cursor_.Take()};
  const bool history = cursor_.Accept("HISTORY");
  if (!history && !cursor_.Accept("DETAIL")) cursor_.Expected("HISTORY or DETAIL");
  relation.table = {history ? TableReference::Kind::kHistory : TableReference::Kind::kDetail,
                    cursor_.TakeTableName()};
  if (history && cursor_.Accept("LIMIT")) relation.table.limit = cursor_.TakeInteger();
  return relation;
}

Relation Parser::TableWithVersion() {
  Relation relation{Relation::kTable, &cursor_.Peek()};
  relation.table.name = cursor_.TakeTableName();
  if (cursor_.Accept("@")) {
    const Token& token = cursor_.Take();
    const std::string& text = token.text;
    const bool version = (text.starts_with('v') || text.starts_with('V')) && ParseInt(text.substr(1));
    if (version) {
      relation.table.version = text.substr(1);
    } else if (text.size() == 17 && ParseInt(text)) {
      relation.table.timestamp =
          QuoteString(Format("{}-{}-{} {}:{}:{}.{}", text.substr(0, 4), text.substr(4, 2), text.substr(6, 2),
                             text.substr(8, 2), text.substr(10, 2), text.substr(12, 2), text.substr(14)));
    } else {
      cursor_.Fail(token, "syntax error: @ takes a version such as v3, or a time as yyyyMMddHHmmssSSS");
    }
  }
  const Token& clause = cursor_.Peek();
  if (AsOf(relation) && (relation.table.version || relation.table.timestamp)) {
    cursor_.Fail(clause, "a table takes either @ or AS OF, not both");
  }
  return relation;
}

bool Parser::AsOf(Relation& table) {
  const auto accept = [&](const char* word) {
    return cursor_.Accept(Format("{} AS OF", word)) || cursor_.Accept(Format("FOR {} AS OF", word));
  };
  if (accept("VERSION") || accept("SYSTEM_VERSION")) {
    const Token& token = cursor_.Peek();
    if (token.kind != Token::Kind::kNumber && token.kind != Token::Kind::kString && !token.Is(":") &&
        !token.Is("-") && !token.Is("(")) {
      cursor_.Expected("a version number, a tag in quotes, or a subquery");
    }
    table.version = token.Is("(") ? Binary() : Primary();
  } else if (accept("TIMESTAMP") || accept("SYSTEM_TIME")) {
    table.timestamp = Binary();
  }
  return table.version || table.timestamp;
}

}  // namespace upriver::dialect
