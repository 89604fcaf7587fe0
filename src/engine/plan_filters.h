#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "protocol/predicate.h"

namespace upriver {

inline const std::string kScanFunction = "upriver_scan";

/// What a query needs of one source, over all of its scans.
struct ScanNeeds {
  Predicate predicate;
  /// False if its rows are only counted, for which DuckDB asks for the first column all the same.
  bool values = true;
};

/// Reads the output of `json_serialize_plan`, and gives the needs by the argument of `kScanFunction`.
/// Whatever is not understood, a failed plan included, needs everything.
std::map<std::int64_t, ScanNeeds> NeedsOfPlan(std::string plan_json);

}  // namespace upriver
