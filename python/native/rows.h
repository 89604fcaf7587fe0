#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <memory>

#include "base/context.h"
#include "base/stream.h"
#include "relay.h"

namespace upriver::python {

/// What a call needs of the session that it belongs to.
struct Caller {
  RelayPtr relay;
  ContextPtr context;
};

/// A position in a result. Copies read on independently: a result remembers its batches until they pass a
/// size, so that it can be shown in a notebook and then converted, yet streams in bounded memory.
class Rows {
 public:
  Rows(Caller caller, Stream stream);

  const Caller& caller() const { return caller_; }
  const ArrowSchemaPtr& schema() const { return schema_; }
  /// Null at the end. Call it without the GIL.
  Batch Next();

 private:
  struct Recording;

  Caller caller_;
  ArrowSchemaPtr schema_;
  std::shared_ptr<Recording> recording_;
  std::size_t position_ = 0;
};

/// Runs `work`, which gives a stream, as `Relay::Run` does.
template <typename Work>
Rows RowsOf(const Caller& caller, const Work& work) {
  return caller.relay->Run([&] { return Rows(caller, work()); });
}

/// Takes over the stream in what an `__arrow_c_stream__` returned.
Stream ImportStream(const ContextPtr& context, const nanobind::capsule& capsule);

void BindRows(nanobind::module_& module);

}  // namespace upriver::python
