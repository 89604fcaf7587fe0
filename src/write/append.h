#pragma once

#include <cstdint>
#include <vector>

#include "write/identity.h"
#include "write/stored_expressions.h"
#include "write/transaction.h"

namespace upriver {

/// New rows as the table must store them. `rows` has some of its columns, by name and in their types; the
/// others get their default, generated or identity values, or NULL. The stream throws kConstraint at a row
/// that breaks a rule of the table or one of `more_checks`. DuckDB is used only if there is an expression to
/// evaluate. `identity` must outlive the stream, and may be null where its marks cannot be committed: a NULL
/// in an identity column is then refused.
Stream CompleteRows(const DefinitionPtr& table, const Queries& queries, const Stream& rows,
                    IdentityValues* identity, std::vector<RowCheck> more_checks = {});

struct Appended {
  std::int64_t rows = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t change_files = 0;

  /// Under the names that Spark gives them for WRITE.
  Metrics WriteMetrics() const {
    return {{"numFiles", files}, {"numOutputRows", rows}, {"numOutputBytes", bytes}};
  }
};

/// Writes rows that `CompleteRows` gave, `with_feed` into change files too, and lists the files in `written`.
/// For `origins`, see `AppendRows`.
Appended WriteCompleteRows(const TableHandle& table, const DefinitionPtr& definition, const Stream& rows,
                           const std::vector<DataFile>& origins, bool with_feed, Actions& written);
/// Gives the transaction these removes, adds and change files.
void AddFileActions(Transaction& transaction, Actions written);

/// Completes and writes the rows, and adds their files to the transaction. It comes after any change to
/// single rows: if the commit has change files, readers of the feed ignore its adds, so the rows go into one
/// too. Rows that come back from `origins` keep those files' spelling of their partition values.
Appended AppendRows(Transaction& transaction, const Queries& queries, const Stream& rows,
                    std::vector<RowCheck> more_checks = {}, const std::vector<DataFile>& origins = {});

}  // namespace upriver
