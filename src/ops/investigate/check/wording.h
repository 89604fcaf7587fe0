#pragma once

#include <string>

#include "ops/investigate/check/usual.h"

namespace upriver::anomaly {

struct Finding {
  std::string column;  ///< Empty for one about the commit as a whole.
  std::string sentence;
  std::string observed;
  std::string usual;
};

Finding Describe(const Subject& subject, const Measure& measure, const Deviation& deviation,
                 const Zone& zone);

/// "2,597", "0.25", "3.1e+18".
std::string NumberText(double number);
std::string ShareText(double share);
/// "40 minutes", "3.5 days".
std::string PauseText(double days);

}  // namespace upriver::anomaly
