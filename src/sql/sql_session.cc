#include "sql/sql_session.h"

#include "base/text.h"
#include "sql/error_lines.h"
#include "sql/statement.h"
#include "sql/variables.h"

namespace upriver {
namespace {

Scope Bind(const SqlSession& session, const SqlOptions& bindings) {
  Scope scope{.parameters = ParameterLiterals(bindings.parameters)};
  if (!bindings.tables.empty()) scope.owner.emplace(session.engine(), session.context());
  for (const auto& [name, rows] : bindings.tables) scope.tables[Lower(name)] = scope.owner->Store(rows);
  return scope;
}

/// Says which statement of a script failed, since those before it stay done.
Error InScript(const Error& error, std::string_view script, std::string_view statement, std::size_t index) {
  const std::string place = Format("this is statement {}, from line {}{}", index + 1,
                                   LineOf(script, statement), index > 0 ? "; those before it were run" : "");
  return {error.code(), error.what(), error.hint().empty() ? place : Format("{} ({})", error.hint(), place)};
}

}  // namespace

SqlSession::SqlSession(ContextPtr context, StorePtr store)
    : TableSession(context, std::move(store)), base_context_(std::move(context)) {}

void SqlSession::SetContext(ContextPtr context) {
  base_context_ = std::move(context);
  Configure(settings_);
}

void SqlSession::Configure(SqlSettings settings) {
  set_context(base_context_->With(settings.Apply(base_context_->options())));
  settings_ = std::move(settings);
}

Stream SqlSession::Run(std::string_view script, const SqlOptions& bindings,
                       const std::function<void(const Stream&)>& consume) {
  Scope scope = Bind(*this, bindings);
  const std::vector<std::string_view> statements = SplitStatements(script);
  for (std::size_t i = 0; i < statements.size(); ++i) {
    try {
      context()->ThrowIfCancelled();
      scope.database = database();
      const std::string text = SubstituteVariables(statements[i], settings_);
      Stream result = ReadPart(script, statements[i], [&] { return RunStatement(*this, scope, text); });
      if (!consume && i + 1 == statements.size()) return result;
      if (consume) {
        consume(result);
      } else {
        // A query that fails half way must stop the script, though nobody wants its rows.
        while (Next(result)) context()->ThrowIfCancelled();
      }
    } catch (const Error& error) {
      if (statements.size() == 1) throw;
      throw InScript(error, script, statements[i], i);
    }
  }
  return NoResult();
}

}  // namespace upriver
