#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/duckdb_api.h"
#include "engine/vector_reader.h"

// Lets DuckDB call a function of ours on each row.

namespace upriver {

/// One row of a call: its arguments, none of them NULL, and its result, which is NULL until it is set.
class ScalarRow {
 public:
  ScalarRow(duck::Chunk* input, duck::Vector* output, std::size_t arguments);

  /// Moves to a row, and says whether it has all its arguments.
  bool Seek(duck::Index row);

  /// A string, or binary data.
  std::string_view Text(std::size_t argument) const;
  std::int64_t Number(std::size_t argument) const;

  /// A boolean or a number, in the C++ type in which DuckDB stores the result.
  template <typename Stored>
  void Set(Stored value) {
    static_cast<Stored*>(results_)[row_] = value;
    MarkSet();
  }
  /// A timestamp of either kind.
  void SetMicros(std::optional<std::int64_t> micros);
  void SetText(std::optional<std::string_view> text);
  void SetTexts(std::span<const std::string_view> texts);

 private:
  struct Argument {
    void* values;
    std::uint64_t* validity;
  };
  void MarkSet();

  std::vector<Argument> arguments_;
  duck::Vector* output_;
  void* results_;
  std::uint64_t* validity_;
  duck::Index row_ = 0;
  duck::Index list_elements_ = 0;
};

struct ScalarSignature {
  const char* name;
  std::vector<duck::TypeId> parameters;
  duck::TypeId result;
  bool gives_list = false;  ///< Of elements of the type `result`.
};

/// Fills the output from a chunk of flat arguments. An `Error` that it throws fails the query.
using VectorBody = std::function<void(duck::Chunk* input, duck::Vector* output)>;
void RegisterVectorFunction(duck::Connection* connection, const char* name,
                            const std::vector<duck::TypeId>& parameters, duck::LogicalType* result,
                            VectorBody body);

/// A function of a struct of any values, which is never NULL, and of that struct's `SchemaJson`.
using PackedBody = std::function<void(const VectorReader& values, duck::Index rows, duck::Vector* output)>;
void RegisterPackedFunction(duck::Connection* connection, const char* name, const Type& result,
                            PackedBody body);

/// An `Error` that `body` throws fails the query. Each batch of rows gets its own copy of `body`, which may
/// thus keep what it has worked out for earlier rows.
void RegisterScalarFunction(duck::Connection* connection, const ScalarSignature& signature,
                            std::function<void(ScalarRow&)> body);

}  // namespace upriver
