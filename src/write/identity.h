#pragma once

#include <cstdint>
#include <optional>

#include "base/stream.h"
#include "protocol/table_definition.h"
#include "table/table_handle.h"

namespace upriver {

/// Hands out the values of a table's identity columns, for one commit. Not thread-safe.
class IdentityValues {
 public:
  explicit IdentityValues(DefinitionPtr table) : table_(std::move(table)), schema_(table_->schema()) {}

  /// Gives each NULL in an identity column the next value. The batch has all the table's columns.
  Batch Fill(Batch batch);
  /// The definition with the marks moved past the values handed out.
  DefinitionPtr Moved() const;

 private:
  DefinitionPtr table_;
  Type schema_;
};

inline bool IsIdentity(const Field& field) { return field.metadata.contains(kIdentityStartKey); }
/// Throws if the column is GENERATED ALWAYS AS IDENTITY.
void RequireInsertable(const Field& field);
/// Gives each identity column of `schema` the mark that `current` has for it, if that is further along, so
/// that going back in time issues no value twice.
void KeepIdentityMarks(Type& schema, const TableDefinition& current);
/// The same with the marks of the commits from version `first` on, since the column may have been dropped or
/// started afresh since. It reads them only if `schema` has an identity column.
void KeepIdentityMarksOfLog(Type& schema, const TableHandle& table, Version first);

}  // namespace upriver
