#pragma once

#include <optional>
#include <string>
#include <vector>

#include "log/table_state.h"
#include "ops/table_handle.h"
#include "write/append.h"
#include "write/definition_change.h"

// `state` is the latest version as the caller saw it, which is also the one that its query reads. It is null
// where there is no table yet.

namespace upriver {

/// Appends or overwrites, and creates the table if need be. Columns match by name, and no value is changed to
/// fit. Gives `version`, `num_written_rows`, `num_written_files`.
Stream Write(const TableHandle& table, const StatePtr& state, const Stream& rows,
             const WriteOptions& options);

/// `Write`, for a caller that supplies the definition and adds the files itself.
Stream WriteWith(const TableHandle& table, const StatePtr& state, const WriteOptions& options,
                 const std::function<DefinitionPtr()>& define,
                 const std::function<Appended(Transaction&)>& append);

/// The definition under which `Write` stores rows of this schema. `table` is null where there is none yet.
DefinitionPtr DefinitionForWrite(const TableDefinition* table, const Type& incoming,
                                 const WriteOptions& options, Time now);

enum class CreateMode { kCreate, kReplace, kCreateOrReplace };

/// CREATE or REPLACE TABLE. With `rows` it is AS SELECT, and they give the schema.
void CreateTable(const TableHandle& table, const StatePtr& state, TableSpec spec, CreateMode mode,
                 bool is_managed, const Stream& rows = nullptr);

}  // namespace upriver
