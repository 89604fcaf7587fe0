#include "write/log_keeper.h"

#include "table/side_files.h"

namespace upriver {
namespace {

std::string HadoopChecksumName(const std::string& name) { return "." + name + ".crc"; }

void DeleteHadoopChecksum(const TableHandle& table, const std::string& name) {
  if (!IsRemote(table.root())) table.store().Delete({table.log().Locate(HadoopChecksumName(name))});
}

}  // namespace

void ReplaceLogFile(const TableHandle& table, const std::string& name, std::string_view bytes) {
  DeleteHadoopChecksum(table, name);
  table.store().Put(table.log().Locate(name), bytes);
}

void LogKeeper::Keep(const std::string& name) {
  if (kept_.contains(name)) return;
  Copy(name);
  if (!IsRemote(table_.root())) Copy(HadoopChecksumName(name));
  kept_.insert(name);
}

void LogKeeper::Replace(const std::string& name, std::string_view bytes) {
  Keep(name);
  ReplaceLogFile(table_, name, bytes);
}

void LogKeeper::SetAside(const std::string& name) {
  Keep(name);
  DeleteHadoopChecksum(table_, name);
  table_.store().Delete({table_.log().Locate(name)});
}

void LogKeeper::Copy(const std::string& name) {
  const auto bytes = table_.store().Get(table_.log().Locate(name));
  if (!bytes) return;
  if (folder_.empty()) {
    const std::string record = WriteSideFile(table_, "repair",
                                             {{"time", FormatTime(table_.context().now(), Zone())},
                                              {"user", Context::user()},
                                              {"message", table_.context().options().message}});
    folder_ = SideFileLocation(table_.root(), record.substr(0, record.rfind('.')));
  }
  table_.store().Put(JoinLocation(folder_, name), *bytes);
}

}  // namespace upriver
