#include "rows.h"

#include <arrow/array/array_base.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>
#include <nanobind/stl/optional.h>

#include <mutex>

#include "base/status.h"
#include "errors.h"
#include "protocol/variant_text.h"

namespace upriver::python {
namespace {

namespace nb = nanobind;

constexpr std::int64_t kRememberedBytes = 64 << 20;

/// Rows that are in memory, so that whoever converts them meets no error of ours.
struct Batches {
  ContextPtr context;
  ArrowSchemaPtr schema;
  std::vector<Batch> batches;
  std::int64_t rows = 0;
};

/// A capsule of Arrow's PyCapsule interface, which releases what its consumer did not take.
template <typename Struct, typename Export>
nb::capsule MakeCapsule(const char* name, const Export& export_to) {
  auto* exported = new Struct{};
  nb::capsule capsule(exported, name, [](void* pointer) noexcept {
    const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
    if (owned->release != nullptr) owned->release(owned.get());
  });
  Check(export_to(exported));
  return capsule;
}

nb::capsule ExportStream(const Stream& stream) {
  return MakeCapsule<ArrowArrayStream>("arrow_array_stream", [&](ArrowArrayStream* out) {
    return arrow::ExportRecordBatchReader(stream, out);
  });
}

/// Another library calls this, on any thread, with or without the GIL.
Batch NextForConsumer(Rows& rows) {
  if (!IsPythonThread()) return rows.Next();
  const nb::gil_scoped_acquire held;
  try {
    return rows.caller().relay->Run([&] { return rows.Next(); });
  } catch (const nb::python_error& error) {
    // An exception cannot cross Arrow's C interface, so Ctrl-C is pressed again for the far side. Nothing
    // here may run Python, not even to describe the error, as another signal may be waiting to raise.
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    throw Error(ErrorCode::kCancelled, "stopped by a signal, or by a warning that is set to be an error");
  }
}

Batches Take(Rows& rows, std::optional<std::int64_t> at_least) {
  return rows.caller().relay->Run([&] {
    Batches taken{rows.caller().context, rows.schema()};
    while (!at_least || taken.rows < *at_least) {
      taken.context->ThrowIfCancelled();
      const Batch batch = rows.Next();
      if (!batch) break;
      taken.rows += batch->num_rows();
      if (batch->num_rows() > 0) taken.batches.push_back(batch);
    }
    return taken;
  });
}

nb::list TextOf(const Batches& taken, std::size_t most_rows) {
  nb::list rows;
  for (const Batch& batch : taken.batches) {
    for (std::int64_t row = 0; row < batch->num_rows() && rows.size() < most_rows; ++row) {
      nb::list cells;
      for (int i = 0; i < batch->num_columns(); ++i) {
        std::string text;
        AppendFieldText(text, *taken.schema->field(i), *batch->column(i), row, taken.context->zone());
        cells.append(batch->column(i)->IsNull(row) ? nb::none() : nb::object(Text(text)));
      }
      rows.append(cells);
    }
  }
  return rows;
}

}  // namespace

struct Rows::Recording {
  explicit Recording(Stream rows) : stream(std::move(rows)) {}

  std::mutex mutex;
  Stream stream;
  std::vector<Batch> kept;
  std::size_t forgotten = 0;  ///< The number of batches before those kept.
  std::int64_t bytes = 0;
};

Rows::Rows(Caller caller, Stream stream)
    : caller_(std::move(caller)),
      schema_(stream->schema()),
      recording_(MakeDetached<Recording>(std::move(stream))) {}

Batch Rows::Next() {
  Recording& past = *recording_;
  const std::lock_guard lock(past.mutex);
  if (position_ < past.forgotten) {
    throw Error(ErrorCode::kInvalidArgument, "this result has been read, and was too large to keep",
                "make the call again, or keep what to_arrow() gives");
  }
  if (position_ == past.forgotten + past.kept.size()) {
    Batch batch = upriver::Next(past.stream);
    if (!batch) return nullptr;
    if (past.bytes > kRememberedBytes) past.forgotten += std::exchange(past.kept, {}).size();
    past.bytes += arrow::util::TotalBufferSize(*batch);
    past.kept.push_back(std::move(batch));
  }
  return past.kept[position_++ - past.forgotten];
}

Stream ImportStream(const ContextPtr& context, const nb::capsule& capsule) {
  auto* given = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (given == nullptr) throw nb::python_error();
  const Stream rows =
      Unwrap(arrow::ImportRecordBatchReader(given), "read the data", ErrorCode::kInvalidArgument);
  return MakeStream(rows->schema(), [=] {
    context->ThrowIfCancelled();
    return upriver::Next(rows);
  });
}

void BindRows(nb::module_& module) {
  nb::class_<Batches>(module, "Batches")
      .def_ro("num_rows", &Batches::rows)
      .def("text", TextOf)
      .def(
          "__arrow_c_stream__",
          [](const Batches& self, nb::handle) { return ExportStream(StreamOf(self.schema, self.batches)); },
          nb::arg("requested_schema") = nb::none());
  nb::class_<Rows>(module, "Rows")
      .def("copy", [](const Rows& self) { return self; })
      .def("take", Take, nb::arg("at_least").none())
      .def("names",
           [](const Rows& self) {
             nb::list names;
             for (const auto& field : self.schema()->fields()) names.append(Text(field->name()));
             return names;
           })
      .def("export_schema",
           [](const Rows& self) {
             return MakeCapsule<ArrowSchema>(
                 "arrow_schema", [&](ArrowSchema* out) { return arrow::ExportSchema(*self.schema(), out); });
           })
      .def("export_stream", [](const Rows& self) {
        return ExportStream(
            MakeStream(self.schema(), [rows = self]() mutable { return NextForConsumer(rows); }));
      });
}

}  // namespace upriver::python
