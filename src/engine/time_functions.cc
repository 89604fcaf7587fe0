#include "engine/time_functions.h"

#include "base/time.h"
#include "dialect/translate.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using duck::Api;

/// An argument of a scalar function, which DuckDB has flattened.
class TextArgument {
 public:
  TextArgument(duck::Chunk* chunk, duck::Index index)
      : vector_(Api().data_chunk_get_vector(chunk, index)),
        strings_(static_cast<duck::String*>(Api().vector_get_data(vector_))),
        validity_(Api().vector_get_validity(vector_)) {}

  /// NULL reads as empty, which is neither a time nor a zone.
  std::string_view operator[](duck::Index row) const {
    if (!Api().validity_row_is_valid(validity_, row)) return {};
    return {Api().string_t_data(strings_ + row), strings_[row].length};
  }

 private:
  duck::Vector* vector_;
  duck::String* strings_;
  std::uint64_t* validity_;
};

/// `time_at` gives a row's result, or nothing for NULL.
template <typename TimeAt>
void FillTimes(duck::Chunk* input, duck::Vector* output, const TimeAt& time_at) {
  Api().vector_ensure_validity_writable(output);
  auto* times = static_cast<std::int64_t*>(Api().vector_get_data(output));
  std::uint64_t* validity = Api().vector_get_validity(output);
  for (duck::Index row = 0, rows = Api().data_chunk_get_size(input); row < rows; ++row) {
    const std::optional<std::int64_t> time = time_at(row);
    times[row] = time.value_or(0);
    Api().validity_set_row_validity(validity, row, time.has_value());
  }
}

void ReadInstants(duck::FunctionInfo*, duck::Chunk* input, duck::Vector* output) {
  const TextArgument texts(input, 0);
  const std::optional<Zone> zone = Zone::Find(TextArgument(input, 1)[0]);
  FillTimes(input, output,
            [&](duck::Index row) { return zone ? ParseTimestamp(texts[row], *zone) : std::nullopt; });
}

void ReadLocalTimes(duck::FunctionInfo*, duck::Chunk* input, duck::Vector* output) {
  const TextArgument texts(input, 0);
  FillTimes(input, output, [&](duck::Index row) { return ParseLocalTime(texts[row]); });
}

void RegisterOfText(duck::Connection* connection, const char* name, int arguments, duck::TypeId result,
                    void (*body)(duck::FunctionInfo*, duck::Chunk*, duck::Vector*)) {
  const auto type = [](duck::TypeId id) {
    return duck::Owned<duck::LogicalType>(Api().create_logical_type(id));
  };
  const duck::Owned<duck::ScalarFunction> function(Api().create_scalar_function());
  Api().scalar_function_set_name(function.get(), name);
  for (int i = 0; i < arguments; ++i)
    Api().scalar_function_add_parameter(function.get(), type(duck::TypeId::kVarchar).get());
  Api().scalar_function_set_return_type(function.get(), type(result).get());
  Api().scalar_function_set_function(function.get(), body);
  if (Api().register_scalar_function(connection, function.get()) != duck::State::kSuccess) {
    throw Error(ErrorCode::kInternal, "DuckDB refused one of upriver's functions");
  }
}

}  // namespace

void RegisterTimeFunctions(duck::Connection* connection) {
  RegisterOfText(connection, kInstantFunction, 2, duck::TypeId::kTimestampTz, ReadInstants);
  RegisterOfText(connection, kLocalTimeFunction, 1, duck::TypeId::kTimestamp, ReadLocalTimes);
}

}  // namespace upriver
