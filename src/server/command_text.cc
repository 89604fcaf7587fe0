#include "server/command_text.h"

#include "base/shell_word.h"
#include "protocol/column_path.h"

namespace upriver::server {

CommandText::CommandText(const Call& call, std::string_view command)
    : given_(call.lake().given), is_named_(call.member().table.name), text_(Format("upriver {}", command)) {
  Argument(is_named_ ? call.member().sql_name : call.member().table.root());
}

CommandText& CommandText::Argument(const std::string& word) {
  text_ += " " + ShellWord(word);
  return *this;
}

CommandText& CommandText::Option(std::string_view name, const std::string& value) {
  // On its own, a value that starts with a dash would be taken for another option.
  if (!value.empty()) text_ += Format(" {}{}{}", name, value.starts_with('-') ? "=" : " ", ShellWord(value));
  return *this;
}

CommandText& CommandText::Names(std::string_view name, const std::vector<std::string>& columns) {
  std::vector<std::string> quoted;
  for (const std::string& column : columns) quoted.push_back(SparkName(column));
  return Option(name, Join(quoted, ","));
}

PageJson CommandText::Finish() {
  if (is_named_) {
    Option("--warehouse", given_.warehouse.empty() ? "" : NormalizeLocation(given_.warehouse));
    Option("--catalog", given_.catalog);
  }
  Option("--branch", given_.branch).Option("--archive", given_.archive).Option("--timezone", given_.timezone);
  if (given_.clock != Clock::kAuto) Option("--clock", given_.clock == Clock::kFile ? "file" : "recorded");
  return PageText(text_);
}

}  // namespace upriver::server
