#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "support/hooked_store.h"
#include "upriver/session.h"

namespace upriver {

/// Each row as its values joined by '|', with times in UTC and NULL as "null".
using Rows = std::vector<std::string>;
Rows RowsOf(const Stream& stream);
Rows SortedRowsOf(const Stream& stream);

/// The `Error` that `action` throws. Throws something else if it throws none.
Error ErrorOf(const std::function<void()>& action);
/// Expects an `Error` of this code whose message or hint holds `text`.
#define EXPECT_REFUSED(statement, error_code, text)                                    \
  do {                                                                                 \
    const ::upriver::Error refusal = ::upriver::ErrorOf([&] { (void)(statement); });   \
    EXPECT_EQ(refusal.code(), ::upriver::ErrorCode::error_code) << refusal.what();     \
    EXPECT_THAT(refusal.what() + ("\n" + refusal.hint()), ::testing::HasSubstr(text)); \
  } while (false)

/// A temporary warehouse, in UTC, under a clock that moves only when told to. Files get that clock's time.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;

  const std::string& folder() const { return folder_; }
  /// Where the table of this name is.
  std::string PathOf(const std::string& table) const { return folder_ + "/" + table; }

  Time now() const { return FromMillis(now_); }
  void Advance(Duration duration) { now_ += duration.count(); }

  const Session& session() const { return session_; }
  /// The store under `session()`.
  HookedStore& store() const { return *store_; }
  /// As another process would have: the same folder and clock, and a store of its own unless given one.
  Session NewSession(Options options = {}, StorePtr store = nullptr);
  std::shared_ptr<HookedStore> NewStore();
  ContextPtr NewContext(Options options = {});

  /// Lets a minute pass, then runs the statements. Gives the sorted rows of the last.
  Rows Sql(const std::string& statements);
  Table Open(const std::string& table) const { return session_.Open(PathOf(table)); }

  /// The notes and warnings of all sessions since the last call, a line each.
  std::string TakeNotices();

 private:
  std::string folder_;
  std::atomic<std::int64_t> now_;
  std::mutex mutex_;
  std::string notices_;
  std::shared_ptr<HookedStore> store_;
  Session session_;
};

/// For looking at a snapshot from underneath.
ContextPtr QuietContext();

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, const std::string& bytes);

}  // namespace upriver
