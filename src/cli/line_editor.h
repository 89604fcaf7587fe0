#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace upriver::cli {

/// Reads entries of several lines from the terminal, with editing, completion and a history file.
class LineEditor {
 public:
  struct Setup {
    std::string prompt;
    std::string history_file;  ///< Empty keeps no history between runs.
    /// Whether Enter ends this text, rather than starting another line of it.
    std::function<bool(std::string_view text)> is_complete;
    /// The words that start with `stem`, in any letter case.
    std::function<std::vector<std::string>(std::string_view stem)> complete;
  };

  explicit LineEditor(Setup setup);
  ~LineEditor();

  /// The next entry: empty after Ctrl-C, nothing after Ctrl-D.
  std::optional<std::string> Read();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace upriver::cli
