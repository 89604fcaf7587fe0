#pragma once

#include <string>
#include <vector>

#include "server/call.h"

namespace upriver::server {

/// A command line for the user to copy, which does to the call's table what the page shows.
class CommandText {
 public:
  /// `command` is such as "revert" or "branch merge".
  CommandText(const Call& call, std::string_view command);

  CommandText& Argument(const std::string& word);
  /// These two leave out an empty value.
  CommandText& Option(std::string_view name, const std::string& value);
  CommandText& Names(std::string_view name, const std::vector<std::string>& columns);

  /// It ends with the options by which the server finds its tables and tells time. Storage options are left
  /// out, as they may be secret.
  PageJson Finish();

 private:
  const Options& given_;
  bool is_named_;
  std::string text_;
};

}  // namespace upriver::server
