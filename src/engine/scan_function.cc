#include "engine/scan_function.h"

#include <arrow/array/data.h>

#include "engine/vectors.h"
#include "scan/read_ahead.h"

namespace upriver {
namespace {

using duck::Api;

/// DuckDB's message for a failure whose real cause a `ScanRun` holds.
constexpr const char* kFailed = "a scan failed";

struct BoundScan {
  std::int64_t id;
  SourcePtr source;
  std::shared_ptr<ScanRun> run;
};

/// Where one of DuckDB's threads is in a scan.
struct Reader {
  Stream part;
  Batch batch;
  std::int64_t next_row = 0;
  std::int64_t batches = 0;
};

/// Hands out the parts of one scan to DuckDB's threads.
class PartQueue {
 public:
  PartQueue(const BoundScan& scan, std::vector<int> columns, const Predicate& predicate)
      : context_(scan.run->context()),
        is_remote_(scan.source->is_remote()),
        columns_(std::move(columns)),
        parts_(scan.source->PlanEncoded(columns_, predicate)) {}

  const std::vector<int>& columns() const { return columns_; }
  std::size_t size() const { return parts_.size(); }

  /// Null once there is nothing more for this reader.
  Batch NextBatch(Reader& reader) {
    context_->ThrowIfCancelled();
    std::unique_lock lock(mutex_);
    if (reader.batches++ == 0) ++readers_;
    // DuckDB scans on one thread if it must keep the order or there is one part, and never on more than it
    // has cores.
    constexpr std::int64_t kBatchesToWaitForOthers = 3;
    const bool alone = readers_ == 1 && reader.batches > kBatchesToWaitForOthers && context_->threads() > 1;
    if ((alone || is_remote_) && !ahead_) {
      std::vector<Source::Part> rest(parts_.begin() + static_cast<std::ptrdiff_t>(next_part_), parts_.end());
      if (reader.part)
        rest.insert(rest.begin(), [begun = std::exchange(reader.part, nullptr)] { return begun; });
      ahead_ = ReadAhead(context_, std::move(rest), is_remote_);
      next_part_ = parts_.size();
    }
    while (true) {
      if (reader.part) {
        lock.unlock();
        if (Batch batch = Next(reader.part)) return batch;
        reader.part = nullptr;
        lock.lock();
      }
      if (next_part_ == parts_.size()) break;
      const Source::Part& part = parts_[next_part_++];
      lock.unlock();
      reader.part = part();
      lock.lock();
    }
    lock.unlock();
    return ahead_ ? ahead_() : nullptr;
  }

 private:
  const ContextPtr context_;
  const bool is_remote_;
  const std::vector<int> columns_;
  const std::vector<Source::Part> parts_;

  std::mutex mutex_;
  std::size_t next_part_ = 0;
  int readers_ = 0;
  std::function<Batch()> ahead_;  ///< Once set, it has all the parts that no other reader had taken.
};

template <typename T>
void Delete(void* data) {
  delete static_cast<T*>(data);
}

void Init(duck::InitInfo* info) {
  const auto& scan = *static_cast<const BoundScan*>(Api().init_get_bind_data(info));
  try {
    const auto found = scan.run->needs.find(scan.id);
    const ScanNeeds needs = found == scan.run->needs.end() ? ScanNeeds() : found->second;
    std::vector<int> columns;
    for (duck::Index i = 0; needs.values && i < Api().init_get_column_count(info); ++i)
      columns.push_back(static_cast<int>(Api().init_get_column_index(info, i)));
    auto queue = std::make_shared<PartQueue>(scan, std::move(columns), needs.predicate);
    Api().init_set_max_threads(info, std::max<std::size_t>(queue->size(), 1));
    scan.run->KeepScan(queue);
    Api().init_set_init_data(info, queue.get(), nullptr);
  } catch (...) {
    scan.run->KeepCurrentException();
    Api().init_set_error(info, kFailed);
  }
}

void InitReader(duck::InitInfo* info) { Api().init_set_init_data(info, new Reader, Delete<Reader>); }

void Produce(duck::FunctionInfo* info, duck::Chunk* chunk) {
  const auto& scan = *static_cast<const BoundScan*>(Api().function_get_bind_data(info));
  auto& queue = *static_cast<PartQueue*>(Api().function_get_init_data(info));
  auto& reader = *static_cast<Reader*>(Api().function_get_local_init_data(info));
  try {
    while (!reader.batch || reader.next_row == reader.batch->num_rows()) {
      reader.batch = nullptr;  // Freed first, so that the next one reuses memory that is still in the cache.
      reader.batch = queue.NextBatch(reader);
      reader.next_row = 0;
      if (!reader.batch) return;
    }
    const std::int64_t count =
        std::min(static_cast<std::int64_t>(Api().vector_size()), reader.batch->num_rows() - reader.next_row);
    for (int i = 0; i < std::ssize(queue.columns()); ++i) {
      FillVector(Api().data_chunk_get_vector(chunk, i), scan.source->schema().fields[queue.columns()[i]].type,
                 *reader.batch->column_data(i), reader.next_row, count);
    }
    reader.next_row += count;
    Api().data_chunk_set_size(chunk, count);
  } catch (...) {
    scan.run->KeepCurrentException();
    Api().function_set_error(info, kFailed);
  }
}

duck::Index IdOf(duck::ClientContext* context) {
  return Api().client_context_get_connection_id(duck::Owned<duck::ClientContext>(context).get());
}

}  // namespace

void ScanRun::KeepCurrentException() {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
}

void ScanRun::RethrowIfFailed() const {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void ScanRun::KeepScan(std::shared_ptr<void> scan) {
  const std::lock_guard lock(mutex_);
  scans_.push_back(std::move(scan));
}

void ScanRun::EndScans() {
  std::vector<std::shared_ptr<void>> ended;  // Dropped after the lock, as that waits for threads.
  const std::lock_guard lock(mutex_);
  ended.swap(scans_);
}

void ScanFunction::Register(duck::Connection* connection) {
  const duck::Owned<duck::TableFunction> function(Api().create_table_function());
  Api().table_function_set_name(function.get(), kScanFunction.c_str());
  Api().table_function_add_parameter(function.get(), ToLogicalType({Type::kLong}).get());
  Api().table_function_set_extra_info(function.get(), this, nullptr);
  Api().table_function_set_bind(function.get(), Bind);
  Api().table_function_set_init(function.get(), Init);
  Api().table_function_set_local_init(function.get(), InitReader);
  Api().table_function_set_function(function.get(), Produce);
  Api().table_function_supports_projection_pushdown(function.get(), true);
  if (Api().register_table_function(connection, function.get()) != duck::State::kSuccess) {
    throw Error(ErrorCode::kInternal, "DuckDB refused upriver's table function");
  }
}

std::int64_t ScanFunction::Add(SourcePtr source) {
  const std::lock_guard lock(mutex_);
  sources_[++last_id_] = std::move(source);
  return last_id_;
}

void ScanFunction::Remove(std::int64_t id) {
  SourcePtr last_reference;  // Dropped after the lock, as a source may hold the results of other queries.
  const std::lock_guard lock(mutex_);
  last_reference = std::move(sources_[id]);
  sources_.erase(id);
}

void ScanFunction::SetRun(duck::Connection* connection, std::shared_ptr<ScanRun> run) {
  duck::ClientContext* context = nullptr;
  Api().connection_get_client_context(connection, &context);
  const duck::Index id = IdOf(context);
  const std::lock_guard lock(mutex_);
  if (run) {
    runs_[id] = std::move(run);
  } else {
    runs_.erase(id);
  }
}

void ScanFunction::Bind(duck::BindInfo* info) {
  auto& self = *static_cast<ScanFunction*>(Api().bind_get_extra_info(info));
  duck::ClientContext* context = nullptr;
  Api().table_function_get_client_context(info, &context);
  const duck::Index connection = IdOf(context);
  auto scan = std::make_unique<BoundScan>(
      Api().get_int64(duck::Owned<duck::Value>(Api().bind_get_parameter(info, 0)).get()));
  {
    const std::lock_guard lock(self.mutex_);
    if (!self.sources_.contains(scan->id) || !self.runs_.contains(connection)) {
      return Api().bind_set_error(info, "the relation belongs to a statement that has ended");
    }
    scan->source = self.sources_[scan->id];
    scan->run = self.runs_[connection];
  }
  try {
    if (scan->source->schema().fields.empty()) {
      throw Error(ErrorCode::kUnsupported, "SQL cannot read rows that have no columns");
    }
    for (const Field& field : scan->source->schema().fields)
      Api().bind_add_result_column(info, field.name.c_str(), ToLogicalType(field.type).get());
    if (AnyField(scan->source->schema(), [](const Field& field) { return field.type.kind == Type::kVoid; }))
      scan->run->scans_void = true;
    constexpr std::int64_t kManyRows = 1'000'000;
    const std::int64_t rows = scan->source->EstimatedRows();
    if (rows >= kManyRows || scan->source->is_remote()) scan->run->scans_much = true;
    Api().bind_set_cardinality(info, rows, false);
    Api().bind_set_bind_data(info, scan.release(), Delete<BoundScan>);
  } catch (...) {
    scan->run->KeepCurrentException();
    Api().bind_set_error(info, kFailed);
  }
}

}  // namespace upriver
