#include "input/folders.h"

#include <arrow/array/builder_base.h>
#include <arrow/array/util.h>

#include <algorithm>
#include <filesystem>

#include "base/location.h"
#include "base/status.h"
#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/value.h"

namespace upriver::input {
namespace {

namespace fs = std::filesystem;

std::optional<StringPairs::value_type> PartitionOfFolder(std::string_view name) {
  const std::size_t equals = name.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  const std::string_view value = name.substr(equals + 1);
  return StringPairs::value_type(PercentDecode(name.substr(0, equals)),
                                 value == kHiveNull ? std::nullopt : std::optional(PercentDecode(value)));
}

void AddFolder(const fs::path& folder, const StringPairs& partition, std::vector<FoundFile>& files) {
  std::error_code error;
  if (fs::exists(folder / "_delta_log", error)) {
    Refuse(folder, "this is a Delta table, whose files also hold deleted rows",
           "use clone, or in SQL read it as delta.`path`");
  }
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  if (error) Refuse(folder, error.message(), "check the folder's permissions");
  std::ranges::sort(entries);
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    const bool is_folder = fs::is_directory(entry, error);
    const auto value = PartitionOfFolder(name);
    if (is_folder && value && !name.starts_with('.')) {
      StringPairs inner = partition;
      inner.push_back(*value);
      AddFolder(entry, inner, files);
    } else if (!name.starts_with('.') && !name.starts_with('_')) {
      if (is_folder) {
        Refuse(folder, Format("it holds the folder {}, which is not named column=value", name),
               "name the files to load");
      }
      files.push_back({entry, partition});
    }
  }
}

}  // namespace

std::vector<FoundFile> FindFiles(const std::vector<std::string>& paths) {
  std::vector<FoundFile> files;
  for (const std::string& given : paths) {
    const std::string path = given.starts_with("file:") ? NormalizeLocation(given) : given;
    if (IsRemote(path)) Refuse(path, "only local files can be loaded", "download it, or pipe it in as -");
    const std::size_t before = files.size();
    std::error_code unreadable;
    if (path != "-" && fs::is_directory(path, unreadable)) {
      AddFolder(path, {}, files);
    } else {
      files.push_back({path});
    }
    if (files.size() == before)
      Refuse(path, "the folder has no file that can be read", "name the files to load");
  }
  return files;
}

std::function<Stream(Stream)> SurveyPartition(const FoundFile& file,
                                              const std::shared_ptr<TextColumn>& columns) {
  const Place place = [path = file.path] { return path; };
  for (const auto& [name, value] : file.partition) {
    const std::size_t index = columns->Member(name);
    if (value) columns->parts()[index]->Observe(*value, Origin::kCsv, place);
  }
  return [partition = file.partition, columns, place](Stream rows) {
    Type type = FromArrowSchema(*rows->schema());
    std::vector<std::shared_ptr<arrow::Scalar>> values;
    for (const auto& [name, value] : partition) {
      if (type.Find(name) != nullptr) continue;  // Some writers keep the column in the files too.
      TextColumn& column = *columns->parts()[columns->Member(name)];
      type.fields.push_back(column.field());
      const auto builder = Unwrap(arrow::MakeBuilder(ToArrow(column.field().type)));
      if (value) {
        column.Append(*builder, *value, place);
      } else {
        Check(builder->AppendNull());
      }
      values.push_back(Unwrap(Unwrap(builder->Finish())->GetScalar(0)));
    }
    if (values.empty()) return rows;
    const ArrowSchemaPtr schema = ToArrowSchema(type);
    return MakeStream(schema, [=]() -> Batch {
      const Batch batch = Next(rows);
      if (!batch) return nullptr;
      arrow::ArrayVector arrays = batch->columns();
      for (const auto& value : values)
        arrays.push_back(Unwrap(arrow::MakeArrayFromScalar(*value, batch->num_rows())));
      return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays));
    });
  };
}

void WarnOfLostPartitions(const Context& context, const std::vector<std::string>& paths, const Type& loaded) {
  for (const fs::path path : paths) {
    const auto partition = PartitionOfFolder(path.parent_path().filename().string());
    if (!partition || loaded.Find(partition->first) != nullptr) continue;
    return context.Warn(
        Format("{} lacks the column '{}' that its folder names; to load that too, give the folder "
               "that holds the partitions",
               path.string(), partition->first));
  }
}

}  // namespace upriver::input
