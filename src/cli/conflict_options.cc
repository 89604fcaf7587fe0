#include "cli/conflict_options.h"

#include <arrow/array/array_primitive.h>

#include "base/stream.h"

namespace upriver::cli {

void TakeKeys(const Arguments& given, std::vector<std::string>& key, TableKeys& keys) {
  keys = given.NamesByTable("--key", given.Text("TABLES"));
  if (auto for_all = keys.extract("")) key = std::move(for_all.mapped());
}

OnConflict ConflictChoice(const Arguments& given) {
  const std::string choice = given.Text("--on-conflict");
  if (choice == "skip") return OnConflict::kSkip;
  return choice == "force" ? OnConflict::kForce : OnConflict::kFail;
}

std::function<void(const Stream&)> ConflictWriter(Invocation& call) {
  if (!call.arguments.Has("--conflicts")) return {};
  const std::string path = call.arguments.Text("--conflicts");
  call.output.Beside(path, call.console);  // Refuses a file that cannot be written, before any work.
  return [path, &call](const Stream& rows) { call.output.Beside(path, call.console)->Print(rows); };
}

void PrintCounts(Invocation& call, const Stream& counts, bool conflicts_fail) {
  const Batch result = Collect(counts);
  call.output.Print(StreamOf(result->schema(), {result}));
  const auto conflicts =
      std::static_pointer_cast<arrow::Int64Array>(result->GetColumnByName("num_conflicting_rows"));
  for (const std::optional<std::int64_t> count : *conflicts) {
    if (conflicts_fail && count > 0) call.exit_code = kConflict;
  }
}

}  // namespace upriver::cli
