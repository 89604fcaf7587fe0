#pragma once

#include <arrow/csv/options.h>

#include <string>
#include <string_view>
#include <vector>

#include "input/bytes.h"
#include "protocol/schema.h"

namespace upriver::input {

struct CsvLayout {
  char delimiter = ',';
  std::vector<std::string> names;  ///< Trimmed, and empty where the header has none.
  bool is_spaced = false;          ///< A space follows each delimiter, and is no part of the value.
  std::string_view rows;           ///< All that follows the header.
};

/// Finds the delimiter and the header, as far as the options leave them open. `wanted` may be null.
CsvLayout FindCsvLayout(const Context& context, const Bytes& bytes, const InputOptions& options,
                        const Type* wanted);

arrow::csv::ParseOptions CsvSyntax(char delimiter);
/// Whether a line has nothing but spaces and delimiters.
bool IsBlankLine(std::string_view line, char delimiter);

}  // namespace upriver::input
