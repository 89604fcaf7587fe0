#include "sql/sql_session.h"

#include "base/text.h"
#include "sql/dry_run_results.h"
#include "sql/error_lines.h"
#include "sql/identifier_clause.h"
#include "sql/notebook.h"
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
Error InScript(const Error& error, std::string_view script, std::string_view statement, std::size_t index,
               bool is_dry_run) {
  const std::string place =
      Format("this is statement {}, from line {}{}", index + 1, LineOf(script, statement),
             index > 0 && !is_dry_run ? "; those before it were run" : "");
  return {error.code(), error.what(), error.hint().empty() ? place : Format("{} ({})", error.hint(), place)};
}

/// The results of a dry run's statements, which wait until the whole script has passed.
class HeldResults {
 public:
  void Hold(const StatementResult& result, std::size_t index, const Zone& zone, bool keeps_rows) {
    if (result.is_change) {
      const Batch rows = Collect(result.rows);
      summaries_.push_back(Format("statement {} {}", index + 1, ResultSummary(rows, zone)));
      streams_.push_back(StreamOf(rows->schema(), {rows}));
      return;
    }
    std::vector<Batch> batches;
    while (Batch batch = Next(result.rows)) {
      if (keeps_rows) batches.push_back(std::move(batch));
    }
    streams_.push_back(StreamOf(result.rows->schema(), std::move(batches)));
  }

  /// A caller who gets only the last result is told of the changes before it in notes.
  void Release(const Context& context, const std::function<void(const Stream&)>& consume) const {
    if (consume) {
      for (const Stream& rows : streams_) consume(rows);
    } else {
      for (const std::string& summary : summaries_) context.Note(summary);
    }
  }

 private:
  std::vector<Stream> streams_;
  std::vector<std::string> summaries_;
};

}  // namespace

/// Gives the session one script's dry run and reference, for as long as it lives.
class SqlSession::ScriptMode {
 public:
  ScriptMode(SqlSession& session, const SqlOptions& options)
      : session_(session), outer_dry_run_(session.dry_run()), outer_as_of_(session.as_of_) {
    if (options.at) as_of_.emplace(*options.at, *session.context());
    session_.as_of_ = as_of_ ? &*as_of_ : nullptr;
    session_.set_dry_run(options.dry_run ? &dry_run_ : nullptr);
  }
  ~ScriptMode() {
    session_.as_of_ = outer_as_of_;
    session_.set_dry_run(outer_dry_run_);
  }
  ScriptMode(const ScriptMode&) = delete;

 private:
  SqlSession& session_;
  // Whoever consumes a script's results may run another script meanwhile.
  DryRun* outer_dry_run_;
  AsOf* outer_as_of_;
  DryRun dry_run_;
  std::optional<AsOf> as_of_;
};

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

Stream SqlSession::Run(std::string_view script_or_notebook, const SqlOptions& bindings,
                       const std::function<void(const Stream&)>& consume) {
  const std::string script = NotebookSql(script_or_notebook);
  Scope scope = Bind(*this, bindings);
  const ScriptMode mode(*this, bindings);
  HeldResults held;
  const std::vector<std::string_view> statements = SplitStatements(script);
  for (std::size_t i = 0; i < statements.size(); ++i) {
    try {
      context()->ThrowIfCancelled();
      scope.database = database();
      // A variable could give away the environment.
      const std::string text =
          is_confined() ? std::string(statements[i]) : SubstituteVariables(statements[i], settings_);
      const StatementResult outcome = ReadPart(script, statements[i], [&] {
        return RunStatement(*this, scope, SubstituteIdentifiers(text, *this, scope));
      });
      const Stream& result = outcome.rows;
      const bool is_last = i + 1 == statements.size();
      if (bindings.dry_run && !is_last) {
        held.Hold(outcome, i, context()->zone(), consume != nullptr);
        dry_run()->EndStatement();
        continue;
      }
      if (bindings.dry_run) held.Release(*context(), consume);
      if (!consume && is_last) return result;
      if (consume) {
        consume(result);
      } else {
        // A query that fails half way must stop the script, though nobody wants its rows.
        while (Next(result)) context()->ThrowIfCancelled();
      }
    } catch (const Error& error) {
      if (statements.size() == 1) throw;
      throw InScript(error, script, statements[i], i, bindings.dry_run);
    }
  }
  return NoResult();
}

}  // namespace upriver
