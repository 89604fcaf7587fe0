#pragma once

#include <string_view>

namespace upriver {

/// Where a rendered result goes.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void Write(std::string_view bytes) = 0;
  /// Whether a person reads it, so that control characters must be spelled out.
  virtual bool is_terminal() const = 0;
};

}  // namespace upriver
