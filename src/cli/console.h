#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string_view>

#include "render/terminal_text.h"
#include "upriver/error.h"
#include "upriver/options.h"

namespace upriver::cli {

/// Standard error: notices, errors and progress. Thread-safe.
class Console {
 public:
  Console();

  void Notice(Severity severity, std::string_view message);
  void Fail(const Error& error);

  /// Draws a progress line, if this is a terminal and the work has already taken a while.
  void ShowProgress(const Progress& progress);
  /// Erases the progress line, and draws none until the lock is released and more time has passed.
  std::unique_lock<std::mutex> HideProgress();

 private:
  void Say(std::string_view label, Style style, std::string_view message);

  Screen screen_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace upriver::cli
