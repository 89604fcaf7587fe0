#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/row_diff.h"

namespace upriver {

inline const Field kChangeType{"_change_type", {Type::kString}};
inline const Field kCommitVersion{"_commit_version", {Type::kLong}};
inline const Field kCommitTimestamp{"_commit_timestamp", {Type::kTimestamp}};

/// A table's columns and then ours. One of the table's that has the name of one of ours gets "_1" after it,
/// with a note.
Type WithOurColumns(const Context& context, Type columns, const std::vector<Field>& ours);

/// The shape of a result of changed rows: the table's columns, `_change_type`, then columns that are the same
/// throughout a commit. Cheap to copy.
class ChangeResult {
 public:
  /// One value for each of the commit's columns.
  using Stamp = std::vector<std::optional<Value>>;

  ChangeResult(const Context& context, Type columns, const std::vector<Field>& commit_columns = {});

  const ArrowSchemaPtr& schema() const { return schema_; }

  /// An update is its preimage and then its postimage.
  Stream Of(RowChanges changes, Stamp stamp = {}) const;
  /// The rows of `source` as they stand. If `change_type` is empty, it is the source's last column.
  std::vector<Source::Part> PartsOf(const SourcePtr& source, const std::string& change_type,
                                    const Stamp& commit_stamp = {}) const;
  /// Each row of the earlier side as a delete and each of the later as an insert, with nothing compared.
  std::vector<Source::Part> PartsOf(const TableHandle& table, const Comparison& comparison,
                                    const Stamp& stamp = {}) const;
  Stream Read(const TableHandle& table, std::vector<Source::Part> parts) const;

 private:
  Batch Finish(std::vector<ArrayPtr> columns, std::int64_t rows, const Stamp& stamp) const;

  std::shared_ptr<const Type> columns_;
  ArrowSchemaPtr schema_;
};

/// The commit's version and time.
ChangeResult::Stamp StampOf(Version version, Time timestamp);

/// Reads the first batch now, so that what can fail early fails before anything is printed.
Stream Primed(const Stream& stream);

}  // namespace upriver
