#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/stream.h"
#include "protocol/predicate.h"
#include "protocol/schema.h"

namespace upriver {

/// Rows that can be read any number of times, in parallel, and a few columns at a time. Thread-safe.
class Source {
 public:
  /// Opens a run of rows, on whichever thread will read it.
  using Part = std::function<Stream()>;

  virtual ~Source() = default;

  /// A struct. Batches have its columns in the forms of `ToArrow`.
  virtual const Type& schema() const = 0;
  virtual std::int64_t EstimatedRows() const = 0;
  /// Whether reading waits on a network, so that more parts than cores should be open at once.
  virtual bool is_remote() const { return false; }
  /// Parts that hold, in order, at least the rows that match `predicate`. With no columns, batches still
  /// count their rows. Whatever can be known to fail before the first row fails here.
  virtual std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const = 0;
  /// The same, but that in any batch a string column may be a dictionary with int32 indices, which is faster.
  virtual std::vector<Part> PlanEncoded(const std::vector<int>& columns, const Predicate& predicate) const {
    return Plan(columns, predicate);
  }
};

using SourcePtr = std::shared_ptr<const Source>;

/// Batches that are already in the forms of `ToArrow`.
SourcePtr BatchesSource(Type schema, std::vector<Batch> batches);

/// The parts in order, read ahead on the context's threads in bounded memory.
Stream ReadSource(const ContextPtr& context, const SourcePtr& source, const std::vector<int>& columns,
                  const Predicate& predicate = {});
std::vector<int> AllColumns(const Type& schema);

}  // namespace upriver
