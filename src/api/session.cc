#include "upriver/session.h"

#include "ops/change/clone.h"
#include "ops/change/write.h"
#include "sql/sql_session.h"
#include "table/reference.h"

namespace upriver {

Session::Session(Options options) {
  const auto context = std::make_shared<Context>(std::move(options));
  state_ = std::make_shared<SqlSession>(context, MakeStore(context));
}

Session::Session(std::shared_ptr<SqlSession> state) : state_(std::move(state)) {}

Table Session::Open(const std::string& table) const {
  return Table(std::make_shared<TableHandle>(state_->Open(table)));
}

Stream Session::Write(const std::string& table, const Stream& rows, const WriteOptions& options) const {
  return state_->WriteTo(
      table, [&](const Destination& to) { return upriver::Write(to.table, to.state, rows, options); });
}

Stream Session::Clone(const std::string& source, const std::string& target,
                      const CloneOptions& options) const {
  const TableHandle from = state_->Open(source);
  const bool at_is_given = options.at.is_given();
  const StatePtr state =
      ResolveState(from.log, OneRef(from, at_is_given ? std::optional(options.at) : std::nullopt));
  return state_->WriteTo(target,
                         [&](const Destination& to) { return upriver::Clone(state, to.table.log, options); });
}

Stream Session::Sql(const std::string& statements) const { return state_->Run(statements); }

void Session::Sql(const std::string& statements, const std::function<void(const Stream&)>& consume) const {
  state_->Run(statements, {}, consume);
}

}  // namespace upriver
