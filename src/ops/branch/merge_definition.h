#pragma once

#include <string>
#include <vector>

#include "protocol/table_definition.h"
#include "upriver/options.h"

namespace upriver {

struct MergedDefinition {
  DefinitionPtr definition;  ///< Of no use if there are `conflicts`.
  /// What both sides changed in different ways, each as a phrase.
  std::vector<std::string> conflicts;
  /// Likewise, where `on_conflict` could choose a side.
  std::vector<std::string> settled;
  /// See `MergeMemory`. These are the new ones.
  Properties twins;
};

/// One of the branch's definitions, with each twin under the parent's physical name. It is for matching
/// columns, and cannot read the branch's files.
DefinitionPtr WithTwins(const DefinitionPtr& definition, const Properties& twins);

/// The three-way merge of the schema, the partitioning, the properties and the protocol. Whether the rows fit
/// the result is for the caller to judge.
MergedDefinition MergeDefinitions(const DefinitionPtr& base, const DefinitionPtr& parent,
                                  const DefinitionPtr& branch, OnConflict on_conflict);

}  // namespace upriver
