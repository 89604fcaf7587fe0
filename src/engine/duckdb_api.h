#pragma once

#include <cstdint>
#include <memory>

struct ArrowArray;
struct ArrowSchema;

// The part of DuckDB's stable C API that upriver calls, as `duckdb.h` of version 1.5.1 declares it, less the
// `duckdb_` prefix. No conda-forge package pairs that header with that library.

namespace upriver::duck {

using Index = std::uint64_t;

// DuckDB's handles are pointers to these.
struct ArrowOptions;
struct BindInfo;
struct Chunk;
struct ClientContext;
struct Config;
struct Connection;
struct Database;
struct ErrorData;
struct FunctionInfo;
struct InitInfo;
struct LogicalType;
struct Pending;
struct Prepared;
struct ScalarFunction;
struct Selection;
struct TableFunction;
struct Value;
struct Vector;

enum class State : int { kSuccess = 0, kError = 1 };

enum class PendingState : int { kReady = 0, kNotReady = 1, kError = 2, kNoTasks = 3 };

enum class TypeId : int {
  kBoolean = 1,
  kTinyint = 2,
  kSmallint = 3,
  kInteger = 4,
  kBigint = 5,
  kFloat = 10,
  kDouble = 11,
  kTimestamp = 12,
  kDate = 13,
  kHugeint = 16,
  kVarchar = 17,
  kBlob = 18,
  kDecimal = 19,
  kTimestampTz = 31,
  kAny = 34,
  kNull = 36,
};

struct Result {
  Index deprecated[3];
  void* deprecated_columns;
  char* deprecated_error_message;
  void* internal_data;
};

/// Up to twelve bytes follow the length, padded with zeros. A longer string has a prefix and a pointer.
struct String {
  std::uint32_t length;
  char prefix[4];
  const char* pointer;
};

struct ListEntry {
  Index offset;
  Index length;
};

using Deleter = void (*)(void*);

// clang-format off
#define UPRIVER_DUCKDB_FUNCTIONS(X) \
  X(State, create_config, (Config**)) \
  X(State, set_config, (Config*, const char*, const char*)) \
  X(void, destroy_config, (Config**)) \
  X(State, open_ext, (const char*, Database**, Config*, char**)) \
  X(void, close, (Database**)) \
  X(void, free, (void*)) \
  X(State, connect, (Database*, Connection**)) \
  X(void, disconnect, (Connection**)) \
  X(void, interrupt, (Connection*)) \
  X(void, connection_get_client_context, (Connection*, ClientContext**)) \
  X(Index, client_context_get_connection_id, (ClientContext*)) \
  X(void, destroy_client_context, (ClientContext**)) \
  X(State, query, (Connection*, const char*, Result*)) \
  X(const char*, result_error, (Result*)) \
  X(Chunk*, fetch_chunk, (Result)) \
  X(void, destroy_result, (Result*)) \
  X(void, destroy_data_chunk, (Chunk**)) \
  X(State, prepare, (Connection*, const char*, Prepared**)) \
  X(const char*, prepare_error, (Prepared*)) \
  X(Index, prepared_statement_column_count, (Prepared*)) \
  X(const char*, prepared_statement_column_name, (Prepared*, Index)) \
  X(LogicalType*, prepared_statement_column_logical_type, (Prepared*, Index)) \
  X(void, destroy_prepare, (Prepared**)) \
  X(State, pending_prepared_streaming, (Prepared*, Pending**)) \
  X(const char*, pending_error, (Pending*)) \
  X(PendingState, pending_execute_task, (Pending*)) \
  X(State, execute_pending, (Pending*, Result*)) \
  X(void, destroy_pending, (Pending**)) \
  X(void, connection_get_arrow_options, (Connection*, ArrowOptions**)) \
  X(void, destroy_arrow_options, (ArrowOptions**)) \
  X(ErrorData*, to_arrow_schema, (ArrowOptions*, LogicalType**, const char**, Index, ArrowSchema*)) \
  X(ErrorData*, data_chunk_to_arrow, (ArrowOptions*, Chunk*, ArrowArray*)) \
  X(const char*, error_data_message, (ErrorData*)) \
  X(void, destroy_error_data, (ErrorData**)) \
  X(LogicalType*, create_logical_type, (TypeId)) \
  X(LogicalType*, create_decimal_type, (std::uint8_t, std::uint8_t)) \
  X(LogicalType*, create_list_type, (LogicalType*)) \
  X(LogicalType*, create_map_type, (LogicalType*, LogicalType*)) \
  X(LogicalType*, create_struct_type, (LogicalType**, const char**, Index)) \
  X(TypeId, get_type_id, (LogicalType*)) \
  X(std::uint8_t, decimal_scale, (LogicalType*)) \
  X(TypeId, decimal_internal_type, (LogicalType*)) \
  X(void, destroy_logical_type, (LogicalType**)) \
  X(std::int64_t, get_int64, (Value*)) \
  X(void, destroy_value, (Value**)) \
  X(TableFunction*, create_table_function, ()) \
  X(void, table_function_set_name, (TableFunction*, const char*)) \
  X(void, table_function_add_parameter, (TableFunction*, LogicalType*)) \
  X(void, table_function_set_extra_info, (TableFunction*, void*, Deleter)) \
  X(void, table_function_set_bind, (TableFunction*, void (*)(BindInfo*))) \
  X(void, table_function_set_init, (TableFunction*, void (*)(InitInfo*))) \
  X(void, table_function_set_local_init, (TableFunction*, void (*)(InitInfo*))) \
  X(void, table_function_set_function, (TableFunction*, void (*)(FunctionInfo*, Chunk*))) \
  X(void, table_function_supports_projection_pushdown, (TableFunction*, bool)) \
  X(State, register_table_function, (Connection*, TableFunction*)) \
  X(void, destroy_table_function, (TableFunction**)) \
  X(void, table_function_get_client_context, (BindInfo*, ClientContext**)) \
  X(void*, bind_get_extra_info, (BindInfo*)) \
  X(Value*, bind_get_parameter, (BindInfo*, Index)) \
  X(void, bind_add_result_column, (BindInfo*, const char*, LogicalType*)) \
  X(void, bind_set_cardinality, (BindInfo*, Index, bool)) \
  X(void, bind_set_bind_data, (BindInfo*, void*, Deleter)) \
  X(void, bind_set_error, (BindInfo*, const char*)) \
  X(void*, init_get_bind_data, (InitInfo*)) \
  X(Index, init_get_column_count, (InitInfo*)) \
  X(Index, init_get_column_index, (InitInfo*, Index)) \
  X(void, init_set_max_threads, (InitInfo*, Index)) \
  X(void, init_set_init_data, (InitInfo*, void*, Deleter)) \
  X(void, init_set_error, (InitInfo*, const char*)) \
  X(void*, function_get_bind_data, (FunctionInfo*)) \
  X(void*, function_get_init_data, (FunctionInfo*)) \
  X(void*, function_get_local_init_data, (FunctionInfo*)) \
  X(void, function_set_error, (FunctionInfo*, const char*)) \
  X(Index, vector_size, ()) \
  X(void, data_chunk_set_size, (Chunk*, Index)) \
  X(Vector*, data_chunk_get_vector, (Chunk*, Index)) \
  X(LogicalType*, vector_get_column_type, (Vector*)) \
  X(void*, vector_get_data, (Vector*)) \
  X(void, vector_ensure_validity_writable, (Vector*)) \
  X(std::uint64_t*, vector_get_validity, (Vector*)) \
  X(ScalarFunction*, create_scalar_function, ()) \
  X(void, scalar_function_set_name, (ScalarFunction*, const char*)) \
  X(void, scalar_function_add_parameter, (ScalarFunction*, LogicalType*)) \
  X(void, scalar_function_set_return_type, (ScalarFunction*, LogicalType*)) \
  X(void, scalar_function_set_function, (ScalarFunction*, void (*)(FunctionInfo*, Chunk*, Vector*))) \
  X(void, scalar_function_set_extra_info, (ScalarFunction*, void*, Deleter)) \
  X(void*, scalar_function_get_extra_info, (FunctionInfo*)) \
  X(void, scalar_function_set_error, (FunctionInfo*, const char*)) \
  X(void, vector_assign_string_element_len, (Vector*, Index, const char*, Index)) \
  X(State, register_scalar_function, (Connection*, ScalarFunction*)) \
  X(void, destroy_scalar_function, (ScalarFunction**)) \
  X(Index, data_chunk_get_size, (Chunk*)) \
  X(const char*, string_t_data, (String*)) \
  X(bool, validity_row_is_valid, (std::uint64_t*, Index)) \
  X(void, validity_set_row_validity, (std::uint64_t*, Index, bool)) \
  X(Selection*, create_selection_vector, (Index)) \
  X(std::uint32_t*, selection_vector_get_data_ptr, (Selection*)) \
  X(void, destroy_selection_vector, (Selection*)) \
  X(Vector*, struct_vector_get_child, (Vector*, Index)) \
  X(Vector*, list_vector_get_child, (Vector*)) \
  X(State, list_vector_reserve, (Vector*, Index)) \
  X(State, list_vector_set_size, (Vector*, Index))
// clang-format on

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define UPRIVER_DECLARE(result, name, parameters) result(*name) parameters;
  UPRIVER_DUCKDB_FUNCTIONS(UPRIVER_DECLARE)
#undef UPRIVER_DECLARE
  /// `Vector::Dictionary`, the one call outside the C API. That has `slice_vector`, which does the same but
  /// leaves the dictionary's size unknown, and without it DuckDB hashes and compares each row's string anew.
  /// Null if this build of DuckDB does not export it, which costs only that speed.
  void (*make_dictionary)(Vector*, Index dictionary_size, const Selection*, Index count);
};

/// The first call loads the library, so that commands without SQL never pay for it.
const Functions& Api();

/// Frees a handle of any kind that the caller owns.
struct Destroy {
  void operator()(ArrowOptions* handle) const { Api().destroy_arrow_options(&handle); }
  void operator()(Chunk* handle) const { Api().destroy_data_chunk(&handle); }
  void operator()(ClientContext* handle) const { Api().destroy_client_context(&handle); }
  void operator()(Config* handle) const { Api().destroy_config(&handle); }
  void operator()(Connection* handle) const { Api().disconnect(&handle); }
  void operator()(Database* handle) const { Api().close(&handle); }
  void operator()(ErrorData* handle) const { Api().destroy_error_data(&handle); }
  void operator()(LogicalType* handle) const { Api().destroy_logical_type(&handle); }
  void operator()(Pending* handle) const { Api().destroy_pending(&handle); }
  void operator()(Prepared* handle) const { Api().destroy_prepare(&handle); }
  void operator()(ScalarFunction* handle) const { Api().destroy_scalar_function(&handle); }
  void operator()(Selection* handle) const { Api().destroy_selection_vector(handle); }
  void operator()(TableFunction* handle) const { Api().destroy_table_function(&handle); }
  void operator()(Value* handle) const { Api().destroy_value(&handle); }
  void operator()(const char* text) const { Api().free(const_cast<char*>(text)); }
  void operator()(Result* result) const {
    Api().destroy_result(result);
    delete result;
  }
};

template <typename T>
using Owned = std::unique_ptr<T, Destroy>;

}  // namespace upriver::duck
