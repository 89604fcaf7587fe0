#include "compare/commit_walk.h"

#include <algorithm>
#include <unordered_set>

#include "base/parallel.h"
#include "base/text.h"
#include "log/commit_metrics.h"
#include "protocol/features.h"
#include "protocol/file_key.h"

namespace upriver {

std::optional<std::int64_t> Commit::Metric(std::string_view spark_name) const {
  if (!info || !info->metrics) return std::nullopt;
  return FindMetric(*info->metrics, spark_name);
}

CommitWalk::CommitWalk(TableHandle table, const LogListing& listing, Version first)
    : table_(std::move(table)), next_(first) {
  listed_.commits.assign(std::ranges::lower_bound(listing.commits, first, {}, &LogFile::version),
                         listing.commits.end());
  if (first == 0 && listing.FindCommit(0) != nullptr) return;
  base_ = table_.At(listing, FindSegment(listing, first - 1) ? first - 1 : first);
  definition_ = base_->shared_definition();
}

std::vector<Commit> CommitWalk::ReadTo(Version last) {
  std::vector<Actions> actions(std::max<Version>(last - next_ + 1, 0));
  ProgressMeter progress(table_.context(), "reading commits", std::ssize(actions));
  ParallelFor(actions.size(), table_.io_threads(), [&](std::size_t i) {
    const Version version = next_ + static_cast<Version>(i);
    const LogFile* listed = listed_.FindCommit(version);
    actions[i] = listed != nullptr ? table_.log().ReadCommit(*listed) : table_.log().ReadCommit(version);
    progress.Advance();
  });
  LookUp(actions);
  std::vector<Commit> commits;
  commits.reserve(actions.size());
  for (Actions& commit : actions) commits.push_back(Apply(std::move(commit)));
  return commits;
}

void CommitWalk::LookUp(const std::vector<Actions>& commits) {
  std::unordered_set<std::string> unknown;
  for (const Actions& commit : commits) {
    for (const auto* files : {&commit.removes, &commit.adds}) {
      for (const DataFile& file : *files) {
        if (base_ && looked_up_.insert(FileKey(file)).second) unknown.insert(FileKey(file));
      }
    }
  }
  if (unknown.empty()) return;
  const auto is_unknown = [&](const FileColumns& chunk, std::int64_t row) {
    std::string scratch;
    return unknown.contains(std::string(chunk.key(row, scratch)));
  };
  base_->Files(table_.context(), FileDetail::kStatistics)
      .Where(table_.context().threads(), is_unknown)
      .ForEach([&](DataFile file) {
        const std::string key = FileKey(file);
        files_.by_key[key] = std::move(file);
      });
}

Commit CommitWalk::Apply(Actions actions) {
  const Version version = next_++;
  const DefinitionPtr before = definition_;
  if (actions.protocol) table_.log().RequireReadable(*actions.protocol);
  if (!before && (!actions.protocol || !actions.metadata)) {
    definition_ = table_.At(version)->shared_definition();  // It says what is missing.
  } else if (actions.protocol || actions.metadata) {
    definition_ =
        std::make_shared<TableDefinition>(actions.protocol ? *actions.protocol : before->protocol(),
                                          actions.metadata ? *actions.metadata : before->metadata());
  }
  const FileDiff none{{version - 1, before ? before : definition_}, {version, definition_}};
  Commit commit{std::move(actions.info), none, none, std::move(actions.change_files)};
  const auto diff_of = [&](const DataFile& action) -> FileDiff& {
    return action.data_change ? commit.changed : commit.rearranged;
  };
  if (base_ && base_->version() == version) {
    for (const DataFile& file : actions.removes) {
      if (file.data_change && file.partition_values.size() < definition_->partition_fields().size()) {
        throw Error(ErrorCode::kVersionUnavailable,
                    Format("cannot tell what version {} of {} removed: the log before it is gone", version,
                           table_.root()),
                    Format("start at version {}", version + 1));
      }
      diff_of(file).before.files.push_back(file);
    }
    for (const DataFile& file : actions.adds) diff_of(file).after.files.push_back(file);
    return commit;
  }
  const auto leave = [&](const DataFile& remove, DataFile& live) {
    diff_of(remove).before.files.push_back(std::move(live));
  };
  const auto join = [&](const DataFile& add, DataFile& live, bool is_new) {
    if (is_new) diff_of(add).after.files.push_back(add);
    live = add;
  };
  files_.Apply(actions, leave, join);
  return commit;
}

void Extend(std::vector<VersionRange>& ranges, Version version) {
  if (ranges.empty() || ranges.back().last + 1 < version) ranges.push_back({version, version});
  ranges.back().last = version;
}

std::string VersionsText(const std::vector<VersionRange>& ranges) {
  constexpr std::size_t kMostListed = 8;
  if (ranges.size() > kMostListed) {
    return Format("some of versions {} to {}", ranges.front().first, ranges.back().last);
  }
  const bool is_one = ranges.size() == 1 && ranges[0].first == ranges[0].last;
  return (is_one ? "version " : "versions ") + FormatRanges(ranges);
}

std::string VersionsText(const std::set<Version>& versions) {
  std::vector<VersionRange> ranges;
  for (const Version version : versions) Extend(ranges, version);
  return (versions.size() == 1 ? "version " : "versions ") + FormatRanges(ranges);
}

}  // namespace upriver
