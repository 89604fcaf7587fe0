#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "cli/sink.h"
#include "render/views.h"

namespace upriver::cli {

/// The values of `--format`.
inline constexpr std::string_view kFormats = "table|csv|excel-csv|json|jsonl|parquet|arrow";

struct PrintOptions {
  View view;             ///< Used on a terminal, unless `--format` was given.
  bool follow = false;   ///< Each batch goes out as it comes, and Ctrl-C is the result's proper end.
  bool is_page = false;  ///< The view is used for a pipe or a text file too.
};

/// What `--format` and `-o` ask for. Constructed before any work, so that a wrong one wastes and changes
/// nothing.
class Output {
 public:
  /// `screen` stands in for that of the sink.
  Output(const std::string& format, const std::string& path, ContextPtr context, Console& console,
         std::optional<Screen> screen = {});

  /// Another file, in the format of its extension, with the same settings.
  std::unique_ptr<Output> Beside(const std::string& path, Console& console) const {
    return std::make_unique<Output>("", path, context_, console);
  }

  /// Returns the number of rows, which falls short if the reader of a pipe has left.
  std::int64_t Print(const Stream& rows, const PrintOptions& options = {});
  /// Prints what is not a table.
  void PrintDocument(std::string_view text);

  /// Whether a second result would spoil the first.
  bool holds_one_result() const;
  /// Whether a person will see the result through its view.
  bool shows_views() const { return screen().is_terminal() && !format_given_; }
  Screen screen() const { return screen_.value_or(sink_.screen()); }

 private:
  std::unique_ptr<ResultWriter> MakeWriter(const arrow::Schema& schema, const PrintOptions& options);

  std::string format_;
  bool format_given_;
  ArrowLayout arrow_layout_;
  ContextPtr context_;
  Sink sink_;
  std::optional<Screen> screen_;
  bool printed_ = false;
};

}  // namespace upriver::cli
