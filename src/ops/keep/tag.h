#pragma once

#include <string>

#include "table/table_handle.h"

namespace upriver {

// The first three give `name`, `version`, `created`, `message` and `readable`.

/// The message is the context's. Once this returns, our vacuum and log cleanup keep the version readable.
Stream AddTag(const TableHandle& table, const std::string& name, const Ref& at);
/// Drops even a damaged tag. Throws kNotFound if there is none.
Stream DropTag(const TableHandle& table, const std::string& name);
Stream ListTags(const TableHandle& table);

}  // namespace upriver
