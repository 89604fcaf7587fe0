#pragma once

#include <string_view>

namespace upriver {

/// Where a rendered result goes.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void Write(std::string_view bytes) = 0;
};

}  // namespace upriver
