#pragma once

#include <functional>
#include "engine/table_handle.h"
#include "write/append.h"

namespace upriver {

/// `Write`, for a caller that supplies the definition and adds the files itself.
Stream WriteWith(const TableHandle& table, const StatePtr& state, const WriteOptions& options,
                 const std::function<DefinitionPtr()>& define,
                 const std::function<Appended(Transaction&)>& append);

/// The definition under which `Write` stores rows of this schema. `table` is null where there is none yet.
DefinitionPtr DefinitionForWrite(const TableDefinition* table, const Type& incoming,
                                 const WriteOptions& options, Time now);

}  // namespace upriver
