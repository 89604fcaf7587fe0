#pragma once

#include <string>
#include <vector>

#include "engine/queries.h"
#include "ops/investigate/file_lives.h"

namespace upriver {

/// The select list and the condition of a trend, in Spark SQL, and the two ways to evaluate them.
class TrendQuery {
 public:
  /// Throws unless they make a query over `columns` that gives one row.
  TrendQuery(TableHandle table, Type columns, std::string aggregates, const std::string& where);

  const Type& result() const { return result_; }
  /// The one row for these rows.
  Batch Over(const SourcePtr& rows) const;
  /// A row for each point, from one read of each file. Null unless all the aggregates are counts, sums,
  /// minima, maxima and averages.
  Stream OverFiles(const FileLives& lives) const;

 private:
  TranslatedQuery Translate(const Queries& queries, const std::string& select, const std::string& relation,
                            const std::string& rest = {}) const;

  TableHandle table_;
  Type columns_;
  std::string aggregates_;
  std::vector<std::string> expressions_;  ///< The items of the list, without their aliases.
  std::string where_clause_;
  Type result_;
};

}  // namespace upriver
