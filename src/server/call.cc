#include "server/call.h"

#include "sql/sql_session.h"
#include "table/row_key.h"

namespace upriver::server {
namespace {

Error WrongArgument(const char* name) {
  return {ErrorCode::kInvalidArgument, Format("the request has no proper value for '{}'", name),
          "check the address, or reload the page"};
}

template <typename T>
std::optional<T> ArgumentOf(const PageJson& arguments, const char* name) {
  const auto found = arguments.find(name);
  if (found == arguments.end() || found->is_null()) return std::nullopt;
  try {
    return found->get<T>();
  } catch (const PageJson::exception&) {
    throw WrongArgument(name);
  }
}

}  // namespace

Call::Call(Lake& lake, std::shared_ptr<Job> job, PageJson arguments)
    : lake_(&lake), job_(std::move(job)), arguments_(std::move(arguments)) {
  CallOptions own = job_->callbacks();
  if (!Text("message").empty()) own.message = Text("message");
  context_ = lake.context->For(own);
}

Call Call::About(const std::string& label) const {
  Call other = *this;
  other.arguments_["table"] = label;
  return other;
}

std::string Call::Text(const char* name) const {
  return ArgumentOf<std::string>(arguments_, name).value_or("");
}

std::vector<std::string> Call::Texts(const char* name) const {
  return ArgumentOf<std::vector<std::string>>(arguments_, name).value_or(std::vector<std::string>());
}

bool Call::Flag(const char* name) const { return ArgumentOf<bool>(arguments_, name).value_or(false); }

std::optional<std::int64_t> Call::Count(const char* name) const {
  constexpr std::uint64_t kLargestExactInJavaScript = std::uint64_t{1} << 53;
  const auto found = arguments_.find(name);
  if (found == arguments_.end() || found->is_null()) return std::nullopt;
  if (!found->is_number_unsigned() || found->get<std::uint64_t>() > kLargestExactInJavaScript)
    throw WrongArgument(name);
  return found->get<std::int64_t>();
}

std::optional<Ref> Call::Reference(const char* name) const {
  const std::string text(Trim(Text(name)));
  return text.empty() ? std::nullopt : std::optional<Ref>(text);
}

Version Call::RequiredVersion(const char* name) const {
  if (const auto version = Count(name)) return *version;
  throw WrongArgument(name);
}

std::shared_ptr<SqlSession> Call::ConfinedSession() const {
  auto session = std::make_shared<SqlSession>(context_, lake_->store);
  session->Confine(lake_->tables);
  return session;
}

Session Call::session() const { return Session(ConfinedSession()); }

const HeldTables::Member& Call::member() const { return lake_->tables->Labelled(Text("table")); }

Table Call::table() const { return session().Open(member().sql_name); }

TableHandle Call::handle() const { return ConfinedSession()->Open(member().sql_name); }

ContextPtr Call::QuietContext() const {
  return context_->For({.on_notice = [](Severity, const std::string&) {}});
}

std::vector<std::string> Call::Key() const { return KeyOr(handle().For(QuietContext()), Texts("key")); }

std::vector<std::string> Call::KeyOf(const TableState& state) const {
  return KeyOr(*QuietContext(), state.definition(), {});
}

}  // namespace upriver::server
