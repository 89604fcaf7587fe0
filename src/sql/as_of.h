#pragma once

#include <map>
#include <string>

#include "table/table_handle.h"

namespace upriver {

/// The one reference at which a script reads every table that has no version of its own.
class AsOf {
 public:
  /// Fixes a relative time, such as "2 hours ago", here and now.
  AsOf(const Ref& ref, const Context& context);

  const Ref& ref() const { return ref_; }
  /// As text that means the same in any later script.
  std::string Text(const Zone& zone) const;
  /// The same each time that it is asked, whatever is committed meanwhile.
  Version VersionOf(const TableHandle& table);

 private:
  Ref ref_;
  std::map<std::string, Version> versions_;  ///< By canonical location.
};

}  // namespace upriver
