#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/queries.h"
#include "table/table_handle.h"

// `Write` in three steps, so that many processes can write its files. Plans and reports are text. Only the
// files of the reports given to `CommitWrite` join the table; those of failed attempts wait for a vacuum.

namespace upriver {

/// Refuses now whatever can be known to fail. `state` is the latest version, or null.
std::string PlanWrite(const TableHandle& table, const StatePtr& state, const Type& incoming,
                      const WriteOptions& options);

/// Checks the rows against the table's rules, writes them, and reports the files.
std::string RunWriteTask(const ContextPtr& context, const StorePtr& store, const EnginePtr& engine,
                         std::string_view plan, const Stream& rows);

/// Commits made since the plan are judged as in any other transaction. `options` are those of the plan.
Stream CommitWrite(const TableHandle& table, std::string_view plan, const std::vector<std::string>& reports,
                   const WriteOptions& options);

}  // namespace upriver
