#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "support/sandbox.h"
#include "table/table_handle.h"

namespace upriver {

/// For tests of one table, `t`.
class TableTest : public testing::Test {
 protected:
  Table table() const { return box_.Open("t"); }
  Rows Sql(const std::string& statements) { return box_.Sql(statements); }
  Rows Current() const { return SortedRowsOf(table().At().Scan()); }
  Actions CommitOf(Version version) { return Log().log().ReadCommit(version); }
  TableHandle Log() { return {box_.NewContext(), box_.NewStore(), box_.PathOf("t")}; }

  /// Version 0 is empty, and version 1 holds ids 1 to 3.
  void Create(const std::string& properties = "") {
    Sql("CREATE TABLE t (id INT, city STRING, n INT)" +
        (properties.empty() ? "" : " TBLPROPERTIES (" + properties + ")"));
    Sql("INSERT INTO t VALUES (1, 'Oslo', 10), (2, 'Oslo', 20), (3, 'Lima', 30)");
  }

  /// As a vacuum would, once they had been replaced.
  void DeleteFilesAddedBy(Version version) {
    for (const DataFile& file : CommitOf(version).adds)
      std::filesystem::remove(box_.PathOf("t/" + file.path));
  }

  /// The data files that `action` opens.
  std::set<std::string> FilesOpenedBy(const std::function<void()>& action) {
    std::mutex mutex;
    std::set<std::string> opened;
    box_.store().before = [&](const StoreCall& call) {
      const std::lock_guard lock(mutex);
      const bool reads = call.method == "Open" || call.method == "Get";
      if (reads && call.location.ends_with(".parquet") &&
          call.location.find("_delta_log") == std::string::npos) {
        opened.insert(call.location);
      }
    };
    action();
    box_.store().before = nullptr;
    return opened;
  }

  /// The rows in order, without `_commit_timestamp`.
  static Rows Untimed(const Stream& stream) {
    Rows rows = RowsOf(stream);
    for (std::string& row : rows) {
      auto cells = Split(row, '|');
      std::erase_if(cells, [](const std::string& cell) { return cell.ends_with('Z') && cell.size() > 20; });
      row = Join(cells, "|");
    }
    return rows;
  }

  Sandbox box_;
};

}  // namespace upriver
