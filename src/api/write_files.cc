#include "input/input_file.h"
#include "ops/change/write.h"
#include "sql/sql_session.h"
#include "upriver/session.h"

namespace upriver {

Stream Session::WriteFiles(const std::string& table, const std::vector<std::string>& files,
                           const WriteOptions& options, const InputOptions& input) const {
  state_->context()->RequireWritable("write " + table);
  return state_->WriteTo(table, [&](const Destination& to) {
    const Type* wanted = to.state && !options.overwrite_schema ? &to.state->definition().schema() : nullptr;
    return upriver::Write(to.table, to.state, ReadInputFiles(state_->context(), files, input, wanted),
                          options);
  });
}

}  // namespace upriver
