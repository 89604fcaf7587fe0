// Statements that change only the session: temporary views, SET and RESET.

#include <arrow/type.h>

#include <algorithm>

#include "base/result_builder.h"
#include "base/text.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

Stream CreateView(Statement& statement, bool replaces) {
  Cursor& cursor = statement.cursor;
  const std::string name = Lower(cursor.TakeName());
  TempView view{.scope = statement.scope};
  if (cursor.At("(")) view.columns = cursor.TakeNameList();
  if (cursor.Accept("COMMENT")) cursor.TakeString();
  if (cursor.At("USING"))
    Unsupported(cursor, "a view USING a format", "write AS SELECT * FROM csv.`orders.csv`");
  cursor.Expect("AS");
  const std::string_view query = TakeQueryText(cursor);
  view.query = query;
  cursor.ExpectEnd();
  if (!replaces && statement.session.views().contains(name)) {
    throw Error(ErrorCode::kAlreadyExists, Format("the view {} already exists", name),
                "use CREATE OR REPLACE TEMP VIEW");
  }
  // The second translation finds a view that would refer to itself.
  const Type columns = statement.queries().Describe(statement.Translate(query));
  statement.relations.ResolveView(name, view);
  for (const Field& field : columns.fields) {
    if (!view.columns.empty() || columns.Find(field.name) == &field) continue;
    throw Error(ErrorCode::kSql, Format("the view would have two columns named {}", field.name),
                "rename one with AS");
  }
  if (!view.columns.empty() && view.columns.size() != columns.fields.size()) {
    throw Error(ErrorCode::kSql, Format("the view names {} but its query has {}",
                                        Plural(std::ssize(view.columns), "column"), columns.fields.size()));
  }
  statement.session.views().insert_or_assign(name, std::move(view));
  return NoResult();
}

Stream SettingRows(const Properties& settings) {
  ResultBuilder rows({arrow::field("key", arrow::utf8()), arrow::field("value", arrow::utf8())});
  for (const auto& [key, value] : settings) rows.Add({key, value});
  return rows.Finish();
}

std::string TakeKey(Cursor& cursor) {
  const std::size_t start = cursor.position();
  while (!cursor.AtEnd() && !cursor.At("=")) cursor.Take();
  const std::string_view key = cursor.TextSince(start);
  if (key.find_first_of(" \t\n") != std::string_view::npos) {
    cursor.Seek(start);
    cursor.Expected("key = value");
  }
  // Spark keeps a variable of Hive's under its bare name.
  constexpr std::string_view kHivePrefix = "hivevar:";
  if (key.starts_with(kHivePrefix)) return std::string(key.substr(kHivePrefix.size()));
  return std::string(key.size() > 2 && key.starts_with('`') ? key.substr(1, key.size() - 2) : key);
}

struct SettingValue {
  std::string value;                   ///< Without its quotes, if it is one string.
  std::optional<std::string> written;  ///< Set if that differs.
};

/// The rest of the statement, from the equals sign.
SettingValue TakeSettingValue(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const std::string rest(Trim(statement.text.substr(cursor.Take().end)));
  const Token& first = cursor.Take();
  if (cursor.AtEnd() && first.kind == Token::Kind::kString) return {first.text, rest};
  if (cursor.AtEnd() && first.kind == Token::Kind::kQuotedName) return {first.text};
  return {rest};
}

}  // namespace

Stream RunCreateView(Statement& statement) { return CreateView(statement, false); }
Stream RunCreateOrReplaceView(Statement& statement) { return CreateView(statement, true); }

Stream RunDropView(Statement& statement) {
  const bool if_exists = statement.cursor.Accept("IF EXISTS");
  const std::string name = Lower(statement.cursor.TakeName());
  statement.cursor.ExpectEnd();
  if (statement.session.views().erase(name) == 0 && !if_exists) {
    throw Error(ErrorCode::kNotFound, Format("there is no view {}", name), "SHOW VIEWS lists them");
  }
  return NoResult();
}

Stream RunSet(Statement& statement) {
  Cursor& cursor = statement.cursor;
  SqlSettings settings = statement.session.settings();
  if (cursor.AtEnd() || cursor.At("- v")) return SettingRows(settings.all());
  if (cursor.Accept("TIME ZONE")) {
    settings.Set(kTimeZoneSetting, cursor.Accept("LOCAL") ? Zone::Host().name() : cursor.TakeString());
    cursor.ExpectEnd();
    statement.session.Configure(settings);
    return NoResult();
  }
  const std::string key = TakeKey(cursor);
  if (key.empty()) cursor.Expected("the name of a setting");
  if (key == "upriver.at") {
    if (!cursor.AtEnd()) cursor.Fail(cursor.Peek(), "upriver.at can only be read", "`sql --at` sets it");
    const AsOf* as_of = statement.session.as_of();
    return SettingRows({{key, as_of != nullptr ? as_of->Text(statement.context().zone()) : "latest"}});
  }
  if (cursor.AtEnd() && key == kTimeZoneSetting)
    return SettingRows({{key, statement.context().zone().name()}});
  if (cursor.AtEnd()) return SettingRows({{key, settings.Get(key).value_or("<undefined>")}});
  const auto [value, written] = TakeSettingValue(statement);
  // Any other name is the user's own variable.
  const bool is_sparks = key.starts_with("spark.") || key.starts_with("delta.") || key.starts_with("hive.");
  const bool is_known = settings.Set(key, value, written);
  if (!is_known && key.starts_with("upriver."))
    statement.context().Warn(
        Format("{} is only a variable; the setting that chooses a branch is upriver.branch", key));
  if (!is_known && is_sparks)
    statement.context().Note(Format("the setting {} has no effect in upriver", key));
  statement.session.Configure(settings);
  return SettingRows({{key, value}});
}

Stream RunReset(Statement& statement) {
  const std::string key = TakeKey(statement.cursor);
  statement.cursor.ExpectEnd();
  SqlSettings settings = key.empty() ? SqlSettings() : statement.session.settings();
  settings.Reset(key);
  statement.session.Configure(settings);
  return NoResult();
}

}  // namespace upriver
