#pragma once

#include <optional>
#include <string>
#include <variant>

#include "rows.h"
#include "sql/sql_session.h"
#include "upriver/session.h"

namespace upriver::python {

/// A time travels as text.
using PyRef = std::variant<Version, std::string>;
/// None is the default reference.
Ref ToRef(const std::optional<PyRef>& ref);

/// A session that Python's threads may share: they take turns.
class PySession {
 public:
  PySession(Options options, bool quiet);

  /// Runs `work(session)`, with `message`, if there is one, for the commits that it makes.
  template <typename Work>
  auto Run(const std::optional<std::string>& message, const Work& work) {
    return relay_->Run([&] {
      const std::lock_guard turn(mutex_);
      const Session session(state_);
      return work(message ? session.With({.message = message}) : session);
    });
  }

  /// For upriver.spark, which plans and runs parts of operations that the public API has only whole.
  template <typename Work>
  auto RunInside(const Work& work) {
    return Run({}, [&](const Session&) { return work(state_); });
  }

  template <typename Work>
  Rows RowsInside(const Work& work) {
    return RunInside([&](const std::shared_ptr<SqlSession>& state) { return Rows(caller(), work(state)); });
  }

  /// For use within `Run`.
  Caller caller() const { return {relay_, state_->context()}; }
  const ContextPtr& first_context() const { return context_; }

  /// On a Spark executor, the store through which tasks reach their table.
  StorePtr task_store;

 private:
  RelayPtr relay_;
  ContextPtr context_;
  std::shared_ptr<SqlSession> state_;

  std::mutex mutex_;
};

struct PyTable {
  Caller caller;
  std::shared_ptr<const Table> table;
};

struct PyTableSet {
  Caller caller;
  std::shared_ptr<const TableSet> tables;
};

inline const Table& Target(const PyTable& self) { return *self.table; }
inline const TableSet& Target(const PyTableSet& self) { return *self.tables; }

/// Makes `change(target, options)` a dry run that says nothing, and gives its conflicts.
template <typename Self, typename Settings, typename Change>
Rows ConflictsOf(const Self& self, Settings options, const Change& change) {
  return RowsOf(self.caller, [&] {
    Stream conflicts;
    options.dry_run = true;
    options.on_conflicts = [&](const Stream& rows) { conflicts = rows; };
    change(Target(self).With({.on_notice = [](Severity, const std::string&) {}}), options);
    return conflicts;
  });
}

std::optional<Duration> ToDuration(const std::string& name, const std::optional<std::string>& text);
WriteOptions ToWriteOptions(const nanobind::dict& given);
RevertOptions ToRevertOptions(const nanobind::dict& given);
Commits ToCommits(const std::vector<PyRef>& versions, const std::string& where);

void BindTable(nanobind::module_& module);
nanobind::class_<PyTableSet> BindTableSet(nanobind::module_& module);
/// Adds `restore`, `revert` and `conflicts` to both.
void BindUndo(nanobind::module_& module, nanobind::class_<PyTable>& table, nanobind::class_<PyTableSet>& set);
void BindBranches(nanobind::class_<PyTable>& table, nanobind::class_<PyTableSet>& set);
void BindArchives(nanobind::class_<PyTable>& table, nanobind::class_<PyTableSet>& set);
void BindSession(nanobind::module_& module);
void BindCluster(nanobind::module_& module);
void BindStages(nanobind::module_& module);

}  // namespace upriver::python
