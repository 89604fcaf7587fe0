#include "engine/scalar_functions.h"

#include <algorithm>
#include <new>

#include "base/text.h"
#include "engine/vectors.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using duck::Api;

void ComputeRows(duck::FunctionInfo* info, duck::Chunk* input, duck::Vector* output) {
  try {
    (*static_cast<const VectorBody*>(Api().scalar_function_get_extra_info(info)))(input, output);
  } catch (const Error& error) {
    const std::string hint = error.hint().empty() ? "" : "; " + error.hint();
    Api().scalar_function_set_error(info, (error.what() + hint).c_str());
  } catch (const std::exception& error) {
    Api().scalar_function_set_error(info, error.what());
  }
}

}  // namespace

ScalarRow::ScalarRow(duck::Chunk* input, duck::Vector* output, std::size_t arguments)
    : output_(output), results_(Api().vector_get_data(output)) {
  // DuckDB has flattened the arguments, so each is a plain array.
  for (std::size_t i = 0; i < arguments; ++i) {
    duck::Vector* vector = Api().data_chunk_get_vector(input, i);
    arguments_.push_back({Api().vector_get_data(vector), Api().vector_get_validity(vector)});
  }
  Api().vector_ensure_validity_writable(output);
  validity_ = Api().vector_get_validity(output);
}

bool ScalarRow::Seek(duck::Index row) {
  row_ = row;
  Api().validity_set_row_validity(validity_, row, false);
  return std::ranges::all_of(arguments_, [row](const Argument& argument) {
    return argument.validity == nullptr || Api().validity_row_is_valid(argument.validity, row);
  });
}

std::string_view ScalarRow::Text(std::size_t argument) const {
  duck::String* text = static_cast<duck::String*>(arguments_[argument].values) + row_;
  return {Api().string_t_data(text), text->length};
}

std::int64_t ScalarRow::Number(std::size_t argument) const {
  return static_cast<const std::int64_t*>(arguments_[argument].values)[row_];
}

void ScalarRow::MarkSet() { Api().validity_set_row_validity(validity_, row_, true); }

void ScalarRow::SetMicros(std::optional<std::int64_t> micros) {
  if (micros) Set(*micros);
}

void ScalarRow::SetText(std::optional<std::string_view> text) {
  if (!text) return;
  MarkSet();
  Api().vector_assign_string_element_len(output_, row_, text->empty() ? "" : text->data(), text->size());
}

void ScalarRow::SetTexts(std::span<const std::string_view> texts) {
  static_cast<duck::ListEntry*>(results_)[row_] = {list_elements_, texts.size()};
  if (Api().list_vector_reserve(output_, list_elements_ + texts.size()) != duck::State::kSuccess)
    throw std::bad_alloc();
  duck::Vector* elements = Api().list_vector_get_child(output_);
  for (const std::string_view text : texts) {
    Api().vector_assign_string_element_len(elements, list_elements_++, text.empty() ? "" : text.data(),
                                           text.size());
  }
  Api().list_vector_set_size(output_, list_elements_);
  MarkSet();
}

void RegisterVectorFunction(duck::Connection* connection, const char* name,
                            const std::vector<duck::TypeId>& parameters, duck::LogicalType* result,
                            VectorBody body) {
  const duck::Owned<duck::ScalarFunction> function(Api().create_scalar_function());
  Api().scalar_function_set_name(function.get(), name);
  for (const duck::TypeId parameter : parameters) {
    const duck::Owned<duck::LogicalType> type(Api().create_logical_type(parameter));
    Api().scalar_function_add_parameter(function.get(), type.get());
  }
  Api().scalar_function_set_return_type(function.get(), result);
  Api().scalar_function_set_extra_info(function.get(), new VectorBody(std::move(body)),
                                       [](void* held) { delete static_cast<VectorBody*>(held); });
  Api().scalar_function_set_function(function.get(), ComputeRows);
  if (Api().register_scalar_function(connection, function.get()) != duck::State::kSuccess) {
    throw Error(ErrorCode::kInternal, Format("DuckDB refused the function {}", name));
  }
}

void RegisterPackedFunction(duck::Connection* connection, const char* name, const Type& result,
                            PackedBody body) {
  const auto unpack = [body = std::move(body)](duck::Chunk* input, duck::Vector* output) {
    const duck::Index rows = Api().data_chunk_get_size(input);
    if (rows == 0) return;
    const Type text{Type::kString};
    const Type schema = ParseSchema(VectorReader(Api().data_chunk_get_vector(input, 1), text).Bytes(0));
    body({Api().data_chunk_get_vector(input, 0), schema}, rows, output);
  };
  RegisterVectorFunction(connection, name, {duck::TypeId::kAny, duck::TypeId::kVarchar},
                         ToLogicalType(result).get(), unpack);
}

void RegisterScalarFunction(duck::Connection* connection, const ScalarSignature& signature,
                            std::function<void(ScalarRow&)> body) {
  duck::Owned<duck::LogicalType> result(Api().create_logical_type(signature.result));
  if (signature.gives_list) result.reset(Api().create_list_type(result.get()));
  const auto each_row = [body = std::move(body), arguments = signature.parameters.size()](
                            duck::Chunk* input, duck::Vector* output) {
    const auto own_copy = body;  // NOLINT(performance-unnecessary-copy-initialization)
    ScalarRow row(input, output, arguments);
    for (duck::Index i = 0, rows = Api().data_chunk_get_size(input); i < rows; ++i) {
      if (row.Seek(i)) own_copy(row);
    }
  };
  RegisterVectorFunction(connection, signature.name, signature.parameters, result.get(), each_row);
}

}  // namespace upriver
