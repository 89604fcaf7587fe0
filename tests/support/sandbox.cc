#include "support/sandbox.h"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/stream.h"
#include "base/text.h"
#include "base/value_text.h"
#include "sql/sql_session.h"

namespace upriver {
namespace {

constexpr std::int64_t kNewYear2026 = 1'767'225'600'000;

std::string MakeFolder() {
  const auto folder = std::filesystem::temp_directory_path() / ("upriver-test-" + RandomUuid());
  std::filesystem::create_directory(folder);
  return folder;
}

}  // namespace

Rows RowsOf(const Stream& stream) {
  Rows rows;
  while (const Batch batch = Next(stream)) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      std::vector<std::string> values;
      for (const ArrayPtr& column : batch->columns()) values.push_back(ValueText(*column, row, Zone()));
      rows.push_back(Join(values, "|"));
    }
  }
  return rows;
}

Rows SortedRowsOf(const Stream& stream) {
  Rows rows = RowsOf(stream);
  std::ranges::sort(rows);
  return rows;
}

Error ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("it was not refused");
}

Sandbox::Sandbox()
    : folder_(MakeFolder()), now_(kNewYear2026), store_(NewStore()), session_(NewSession({}, store_)) {}

Sandbox::~Sandbox() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Session Sandbox::NewSession(Options options, StorePtr store) {
  return Session(
      std::make_shared<SqlSession>(NewContext(std::move(options)), store ? std::move(store) : NewStore()));
}

std::shared_ptr<HookedStore> Sandbox::NewStore() {
  auto store = std::make_shared<HookedStore>(MakeStore(NewContext()));
  store->clock = [this] { return now(); };
  return store;
}

ContextPtr Sandbox::NewContext(Options options) {
  if (options.timezone.empty()) options.timezone = "UTC";
  if (options.warehouse.empty()) options.warehouse = folder_;
  if (!options.on_notice) {
    options.on_notice = [this](Severity, const std::string& message) {
      const std::lock_guard lock(mutex_);
      notices_ += message + '\n';
    };
  }
  return std::make_shared<Context>(std::move(options), [this] { return now(); });
}

Rows Sandbox::Sql(const std::string& statements) {
  Advance(std::chrono::minutes(1));
  return SortedRowsOf(session_.Sql(statements));
}

std::string Sandbox::TakeNotices() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notices_, {});
}

ContextPtr QuietContext() { return std::make_shared<Context>(Options{.timezone = "UTC"}); }

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

void WriteFile(const std::string& path, const std::string& bytes) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace upriver
