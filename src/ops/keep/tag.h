#pragma once

#include <string>
#include <vector>

#include "table/tags.h"

namespace upriver {

// The first three give `name`, `version`, `created`, `message` and `readable`.

/// The message is the context's. Once this returns, our vacuum and log cleanup keep the version readable.
Stream AddTag(const TableHandle& table, const std::string& name, const Ref& at);
/// Drops even a damaged tag. Throws kNotFound if there is none, and kDenied for the pin of a branch.
Stream DropTag(const TableHandle& table, const std::string& name);
Stream ListTags(const TableHandle& table);
/// A tag that cannot be verified still gets its row, so that the user can see it and drop it.
Stream DescribeTags(const TableHandle& table, const std::vector<std::string>& names);

// The parts of `AddTag`, with `PublishTag` after the first.

Tag PlanNamedTag(const TableHandle& table, const std::string& name, const Ref& at);
/// `kept` is "version 3".
void NoteForeignVacuums(const Context& context, const std::string& kept);
Stream NewTagResult(const Tag& tag);

}  // namespace upriver
