#pragma once

#include <string>
#include <vector>

#include "base/stream.h"
#include "input/text_column.h"
#include "protocol/actions.h"

namespace upriver::input {

struct FoundFile {
  std::string path;
  /// From the folders named `column=value` between the one that was given and the file.
  StringPairs partition;
};

/// A folder stands for its files and those of its partitions, less those that Spark and Hadoop hide.
std::vector<FoundFile> FindFiles(const std::vector<std::string>& paths);

/// Shows the file's partition values to `columns`. Once those are settled, what this gives adds the values to
/// the file's rows.
std::function<Stream(Stream)> SurveyPartition(const FoundFile& file,
                                              const std::shared_ptr<TextColumn>& columns);

/// Warns if a file that was named by itself lies in a partition whose column is not among those `loaded`.
void WarnOfLostPartitions(const Context& context, const std::vector<std::string>& paths, const Type& loaded);

}  // namespace upriver::input
