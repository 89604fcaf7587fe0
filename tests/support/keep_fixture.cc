#include "support/keep_fixture.h"

#include "base/value_text.h"
#include "table/table_handle.h"

namespace upriver {

std::string KeepTest::FileOf(Version version) {
  const FileList files = log().At(version)->Files(*QuietContext(), FileDetail::kIdentity);
  return ResolveLogPath(PathOf("t"), files.ToVector().at(0).path);
}

Rows KeepTest::Column(const Stream& stream, const std::string& name) {
  Rows values;
  while (const Batch batch = Next(stream)) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      values.push_back(ValueText(*batch->GetColumnByName(name), row, Zone()));
    }
  }
  return values;
}

std::string KeepTest::Plant(const std::string& name, const std::string& bytes) {
  std::string path = PathOf("t/" + name);
  WriteFile(path, bytes);
  SetModified(path, now());
  return path;
}

void KeepTest::PlantCommit(const std::string& lines) {
  Plant("_delta_log/" + VersionPrefix(log().log().List(ListDetail::kNames).latest() + 1) + ".json",
        lines + "\n");
}

void KeepTest::Edit(const std::string& path, const std::string& from, const std::string& to) {
  const auto time = std::filesystem::last_write_time(path);
  std::string text = ReadFile(path);
  WriteFile(path, text.replace(text.find(from), from.size(), to));
  std::filesystem::last_write_time(path, time);
}

}  // namespace upriver
