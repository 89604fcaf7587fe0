#include "engine/database.h"

#include "base/text.h"
#include "dialect/translate.h"
#include "engine/decimal_functions.h"
#include "engine/dialect_functions.h"

namespace upriver {
namespace {

using duck::Api;

void Execute(duck::Connection* connection, const std::string& statement) {
  const duck::Owned<duck::Result> result(new duck::Result{});
  if (Api().query(connection, statement.c_str(), result.get()) == duck::State::kSuccess) return;
  throw Error(ErrorCode::kInternal,
              Format("DuckDB refused `{}`: {}", statement, Api().result_error(result.get())));
}

duck::Owned<duck::Connection> NewConnection(duck::Database* database) {
  duck::Connection* connection = nullptr;
  if (Api().connect(database, &connection) != duck::State::kSuccess) {
    throw Error(ErrorCode::kInternal, "cannot connect to DuckDB");
  }
  return duck::Owned<duck::Connection>(connection);
}

std::string ZoneLiteral(const Zone& zone) {
  const bool is_offset = zone.name().starts_with('+') || zone.name().starts_with('-');
  return QuoteString((is_offset ? "GMT" : "") + zone.name());
}

}  // namespace

void TryStatement(duck::Connection* connection, const char* statement) {
  duck::Result result{};
  Api().query(connection, statement, &result);
  Api().destroy_result(&result);
}

void Database::Open() {
  duck::Config* made_config = nullptr;
  Api().create_config(&made_config);
  const duck::Owned<duck::Config> config(made_config);
  if (!spill_folder_) spill_folder_.emplace();
  Properties settings = {{"autoinstall_known_extensions", "false"},
                         {"autoload_known_extensions", "false"},
                         {"allow_persistent_secrets", "false"},
                         {"temp_directory", spill_folder_->path()},
                         {"threads", std::to_string(context_->threads())}};
  if (const std::int64_t limit = context_->options().memory_limit_bytes; limit > 0) {
    settings["memory_limit"] = Format("{}B", limit);
  }
  for (const auto& [name, value] : settings) {
    if (Api().set_config(config.get(), name.c_str(), value.c_str()) == duck::State::kSuccess) continue;
    throw Error(ErrorCode::kInternal, Format("DuckDB refused the setting {} = {}", name, value));
  }
  duck::Database* opened = nullptr;
  char* failure = nullptr;
  if (Api().open_ext(nullptr, &opened, config.get(), &failure) != duck::State::kSuccess) {
    throw Error(ErrorCode::kInternal,
                Format("cannot start DuckDB: {}", duck::Owned<const char>(failure).get()));
  }
  duck::Owned<duck::Database> database(opened);
  auto connection = NewConnection(opened);
  scans_.Register(connection.get());
  RegisterDialectFunctions(connection.get());
  for (const std::string& statement : DialectSettings()) Execute(connection.get(), statement);
  // ICU would take the calendar from the locale, which in Thailand is the Buddhist one.
  Execute(connection.get(), "SET GLOBAL Calendar = 'gregorian'");
  database_ = std::move(database);
  connection_ = std::move(connection);
  is_open_ = true;
}

duck::Owned<duck::Connection> Database::Connect(const Zone& zone, std::string_view query) {
  const std::lock_guard lock(mutex_);
  if (!database_) Open();
  RegisterDecimalFunctions(connection_.get(), query, decimal_functions_);
  if (disk_was_full_.exchange(false)) TryStatement(connection_.get(), "RESET max_temp_directory_size");
  if (zone_.empty()) {
    Execute(connection_.get(), "SET GLOBAL TimeZone = " + ZoneLiteral(zone));
    zone_ = zone.name();
  }
  auto connection = NewConnection(database_.get());
  if (zone.name() != zone_) Execute(connection.get(), "SET SESSION TimeZone = " + ZoneLiteral(zone));
  return connection;
}

void Database::DropTable(const std::string& name) {
  const std::lock_guard lock(mutex_);
  TryStatement(connection_.get(), ("DROP TABLE IF EXISTS " + name).c_str());
}

}  // namespace upriver
