#include "upriver/session.h"

#include "input/input_file.h"
#include "ops/change/clone.h"
#include "ops/change/write.h"
#include "session/table_pattern.h"
#include "sql/sql_session.h"
#include "table/reference.h"

namespace upriver {
namespace {

/// Puts one caller's options in force while it lives.
class Turn {
 public:
  Turn(SqlSession& session, const std::vector<CallOptions>& calls)
      : session_(session), usual_(session.base_context()) {
    ContextPtr own = usual_;
    for (const CallOptions& options : calls) own = own->For(options);
    if (own != usual_) session_.SetContext(own);
  }
  Turn(const Turn&) = delete;
  ~Turn() {
    if (session_.base_context() != usual_) session_.SetContext(usual_);
  }

 private:
  SqlSession& session_;
  ContextPtr usual_;
};

}  // namespace

Session::Session(Options options) {
  const auto context = std::make_shared<Context>(std::move(options));
  state_ = std::make_shared<SqlSession>(context, MakeStore(context));
}

Session::Session(std::shared_ptr<SqlSession> state) : state_(std::move(state)) {}

Session Session::With(const CallOptions& options) const {
  Session other = *this;
  other.calls_.push_back(options);
  return other;
}

Table Session::Open(const std::string& table) const {
  const Turn turn(*state_, calls_);
  return Table(std::make_shared<TableHandle>(state_->Open(table)));
}

TableSet Session::OpenSet(const std::string& tables) const {
  const Turn turn(*state_, calls_);
  return TableSet(std::make_shared<TableGroup>(OpenTables(*state_, tables)));
}

Stream Session::Write(const std::string& table, const Stream& rows, const WriteOptions& options) const {
  const Turn turn(*state_, calls_);
  return state_->WriteTo(
      table, [&](const Destination& to) { return upriver::Write(to.table, to.state, rows, options); });
}

Stream Session::WriteFiles(const std::string& table, const std::vector<std::string>& files,
                           const WriteOptions& options, const InputOptions& input) const {
  const Turn turn(*state_, calls_);
  state_->context()->RequireWritable("write " + table);
  return state_->WriteTo(table, [&](const Destination& to) {
    const Type* wanted = to.state && !options.overwrite_schema ? &to.state->definition().schema() : nullptr;
    return upriver::Write(to.table, to.state, ReadInputFiles(state_->context(), files, input, wanted),
                          options);
  });
}

Stream Session::Clone(const std::string& source, const std::string& target,
                      const CloneOptions& options) const {
  const Turn turn(*state_, calls_);
  const TableHandle from = state_->Open(source);
  const StatePtr state = ResolveState(from, OneRef(from, options.at));
  return state_->WriteTo(
      target, [&](const Destination& to) { return upriver::Clone(from, state, to.table, options); });
}

Stream Session::Sql(const std::string& statements) const { return SqlWith(statements, {}); }

Stream Session::SqlWith(const std::string& statements, const SqlOptions& options) const {
  const Turn turn(*state_, calls_);
  return state_->Run(statements, options);
}

void Session::Sql(const std::string& statements, const std::function<void(const Stream&)>& consume) const {
  SqlWith(statements, {}, consume);
}

void Session::SqlWith(const std::string& statements, const SqlOptions& options,
                      const std::function<void(const Stream&)>& consume) const {
  const Turn turn(*state_, calls_);
  state_->Run(statements, options, consume);
}

}  // namespace upriver
