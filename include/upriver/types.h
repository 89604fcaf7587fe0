#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>

namespace arrow {
class RecordBatch;
class RecordBatchReader;
class Schema;
}  // namespace arrow

namespace upriver {

using Version = std::int64_t;
using Time = std::chrono::sys_time<std::chrono::milliseconds>;
using Properties = std::map<std::string, std::string>;

/// Every result is a stream of Arrow batches, read once, by one thread at a time. It keeps alive whatever it
/// needs. A call that changes a table has done so by the time it returns its stream.
using Stream = std::shared_ptr<arrow::RecordBatchReader>;

/// The next batch, or null at the end. Unlike `ReadNext`, it reports a failure by throwing `Error`.
std::shared_ptr<arrow::RecordBatch> Next(const Stream& stream);

/// Names a version: a number, a time (the last commit at or before it), or text such as `v42`, `latest~2`,
/// `2026-08-01 10:00`, `2 hours ago` or a tag. The default is the latest version.
struct Ref {
  Ref() : value("latest"), is_default_(true) {}
  Ref(std::integral auto version) : value(static_cast<Version>(version)) {}
  Ref(Time time) : value(time) {}
  Ref(std::string text) : value(std::move(text)) {}
  Ref(const char* text) : value(std::string(text)) {}

  /// False for the default, and true for "latest" spelled out.
  bool is_given() const { return !is_default_ || value != Ref().value; }

  std::variant<Version, Time, std::string> value;

 private:
  bool is_default_ = false;
};

/// The version of this library, such as "0.1.0".
const char* LibraryVersion();

}  // namespace upriver
