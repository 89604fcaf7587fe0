#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "upriver/options.h"

namespace upriver {

struct UiOptions {
  std::string tables;  ///< A table or a pattern. Empty means the current folder's table, or else all names.
  int port = 0;        ///< Zero means any free one.
  bool allow_changes = false;
  std::chrono::milliseconds time_limit = std::chrono::minutes(10);  ///< Of one request.
};

/// The web application of docs/ui.md, served on loopback for as long as this lives.
class UiServer {
 public:
  /// Finds the tables and starts listening, or throws.
  UiServer(const Options& options, const UiOptions& ui);
  UiServer(const UiServer&) = delete;
  /// Cancels the requests that are under way, and waits for them.
  ~UiServer();

  /// With the token.
  std::string address() const;
  /// An address that leads there once. It is for a browser's command line, which other users can read.
  std::string one_time_address() const;

 private:
  class Site;
  std::unique_ptr<Site> site_;
};

}  // namespace upriver
