#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "upriver/table.h"
#include "upriver/table_set.h"

namespace upriver {

class SqlSession;

/// Where everything starts: settings, the warehouse, and the state of SQL (temporary views, SET, USE).
/// Copies share that state. Use a session from one thread at a time; its tables may go to any thread.
/// A `table` argument is a path, a URI or a name. Every call reports failure by throwing `Error`.
class Session {
 public:
  explicit Session(Options options = {});
  /// For upriver's own tests and command, which supply the store and the clock.
  explicit Session(std::shared_ptr<SqlSession> state);

  /// The same session, for a caller with its own message, notices or cancellation, which tables that it opens
  /// keep.
  Session With(const CallOptions& options) const;

  /// Reads nothing from the table yet. `table` may end in `@v42` or `@yyyyMMddHHmmssSSS`.
  Table Open(const std::string& table) const;
  /// The tables that a pattern such as `silver.*` or `s3://lake/gold/*` matches now, or else the one table.
  TableSet OpenSet(const std::string& tables) const;

  /// Appends or overwrites, creating the table if it is absent. Columns match by name, in any letter case.
  Stream Write(const std::string& table, const Stream& rows, const WriteOptions& options = {}) const;
  /// Like `Write`, from local files, all in one commit. "-" is standard input.
  Stream WriteFiles(const std::string& table, const std::vector<std::string>& files,
                    const WriteOptions& options = {}, const InputOptions& input = {}) const;

  Stream Clone(const std::string& source, const std::string& target, const CloneOptions& options = {}) const;

  /// Runs one or more statements and returns the result of the last. A statement that has no result gives a
  /// stream with no columns.
  Stream Sql(const std::string& statements) const;
  /// The same, with parameters and with tables from the program.
  Stream SqlWith(const std::string& statements, const SqlOptions& options) const;
  /// Runs the statements in turn, and passes each one's result to `consume` before it starts the next.
  void Sql(const std::string& statements, const std::function<void(const Stream&)>& consume) const;
  void SqlWith(const std::string& statements, const SqlOptions& options,
               const std::function<void(const Stream&)>& consume) const;

 private:
  std::shared_ptr<SqlSession> state_;
  std::vector<CallOptions> calls_;  ///< From each `With`, in order.
};

}  // namespace upriver
