#pragma once

#include <filesystem>

#include "support/sandbox.h"
#include "table/table_handle.h"

namespace upriver {

using std::chrono::days;
using std::chrono::hours;

/// For tests of how long history lasts. They work on a table called t.
class KeepTest : public ::testing::Test, public Sandbox {
 protected:
  /// Version 0 holds the row 0. Each later one replaces it with its own number, a minute later.
  void MakeVersions(int count, const std::string& properties = "owner = 'me'") {
    Sql("CREATE TABLE t USING DELTA TBLPROPERTIES (" + properties + ") AS SELECT 0 AS id");
    for (int id = 1; id < count; ++id) Overwrite(id);
  }
  void Overwrite(int id) { Sql("INSERT OVERWRITE t VALUES (" + std::to_string(id) + ")"); }

  Table table() const { return Open("t"); }
  TableHandle log() { return {NewContext(), NewStore(), PathOf("t")}; }
  Rows RowsAt(const Ref& ref) const { return SortedRowsOf(table().At(ref).Scan()); }
  /// The location of the first data file of a version.
  std::string FileOf(Version version);
  /// One column of a result, in its order.
  static Rows Column(const Stream& stream, const std::string& name);
  Rows Vacuum(const VacuumOptions& options = {}) const { return Column(table().Vacuum(options), "path"); }

  /// Writes a file in the table's folder at the present time, and gives its location.
  std::string Plant(const std::string& name, const std::string& bytes = "x");
  /// Appends a commit, as another engine would.
  void PlantCommit(const std::string& lines);
  void PlantOperation(const std::string& operation) {
    PlantCommit(R"({"commitInfo":{"engineInfo":"Apache-Spark","operation":")" + operation + "\"}}");
  }
  /// Replaces text in a file, and keeps the file's time.
  static void Edit(const std::string& path, const std::string& from, const std::string& to);
};

}  // namespace upriver
