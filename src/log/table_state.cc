#include "log/table_state.h"

#include "base/text.h"
#include "log/version_checksum.h"
#include "protocol/features.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

/// Lists only from the hinted checkpoint on, where that is enough.
StatePtr LoadFromHint(const DeltaLog& log, std::optional<Version> version) {
  const auto hint = log.CheckpointHint();
  if (!hint || *hint > version.value_or(*hint)) return nullptr;
  const LogListing listing = log.List(ListDetail::kNames, *hint);
  if (listing.empty()) return nullptr;
  const Version wanted = version.value_or(listing.latest());
  auto segment = FindSegment(listing, wanted);
  return segment ? std::make_shared<TableState>(log, std::move(*segment), wanted == listing.latest())
                 : nullptr;
}

bool IsDamage(ErrorCode code) {
  return code == ErrorCode::kCorrupt || code == ErrorCode::kNotFound ||
         code == ErrorCode::kVersionUnavailable;
}

}  // namespace

template <typename Read>
auto TableState::WithSoundCheckpoint(const Read& read) const {
  const std::lock_guard lock(mutex_);
  while (true) {
    try {
      return read();
    } catch (const Error& error) {
      if (!segment_.checkpoint || !IsDamage(error.code())) throw;
      damaged_.insert(segment_.checkpoint->parts[0].name);
      auto other = FindSegment(log_.List(ListDetail::kNames), version_, damaged_);
      const std::string cause = Format("the checkpoint {} is damaged ({})",
                                       log_.Locate(segment_.checkpoint->parts[0].name), error.what());
      if (!other) {
        throw Error(ErrorCode::kCorrupt,
                    Format("cannot read version {}: {}, and the commits before it are gone", version_, cause),
                    "put back the checkpoint from a backup");
      }
      log_.context().Warn(cause + "; reading older log files instead");
      tail_ = LogTail::Replay(log_, other->commits);
      segment_ = std::move(*other);
      checkpoint_.reset();
    }
  }
}

StatePtr TableState::Load(const DeltaLog& log, std::optional<Version> version) {
  if (StatePtr state = LoadFromHint(log, version)) return state;
  LogListing listing = log.ListTable(ListDetail::kNames);
  const Version wanted = version.value_or(listing.latest());
  // A listing made while others commit can skip a file. What it skipped is older than its end, so is there
  // now.
  if (!FindSegment(listing, wanted)) listing = log.ListTable(ListDetail::kNames);
  return Load(log, listing, wanted);
}

StatePtr TableState::Load(const DeltaLog& log, const LogListing& listing, Version version) {
  auto segment = FindSegment(listing, version);
  if (!segment) ThrowNoSegment(log, listing, version);
  return std::make_shared<TableState>(log, std::move(*segment), version == listing.latest());
}

StatePtr TableState::LoadIfExists(const DeltaLog& log) {
  try {
    return Load(log);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return nullptr;
  }
}

TableState::TableState(DeltaLog log, LogSegment segment, bool is_latest)
    : log_(std::move(log)),
      version_(segment.version),
      is_latest_(is_latest),
      segment_(std::move(segment)),
      tail_(LogTail::Replay(log_, segment_.commits)) {
  const auto lacking = [](const Actions& actions) {
    return !actions.protocol ? "protocol" : (!actions.metadata ? "metaData" : nullptr);
  };
  const Actions found = WithSoundCheckpoint([&] {
    Actions actions;
    if ((!tail_.protocol || !tail_.metadata) && checkpoint() != nullptr) {
      actions = checkpoint()->ReadActions({"protocol", "metaData"});
      if (const char* kind = lacking(actions))
        throw Error(ErrorCode::kCorrupt, Format("it has no {} action", kind));
    }
    if (tail_.protocol) actions.protocol = tail_.protocol;
    if (tail_.metadata) actions.metadata = tail_.metadata;
    return actions;
  });
  if (found.protocol) RequireReadable(*found.protocol, log_.root());
  if (const char* kind = lacking(found)) {
    throw Error(
        ErrorCode::kCorrupt,
        Format("the log of {} has no {} action up to version {}", log_.root(), kind, version_),
        Format("the first commit, {}, should hold one; put it back from a backup", log_.CommitLocation(0)));
  }
  try {
    definition_ = std::make_shared<TableDefinition>(*found.protocol, *found.metadata);
  } catch (const Error& error) {
    throw Error(error.code(), Format("cannot read version {} of {}: {}", version_, log_.root(), error.what()),
                error.hint());
  }
}

const CheckpointReader* TableState::checkpoint() const {
  if (segment_.checkpoint && !checkpoint_) checkpoint_.emplace(log_, *segment_.checkpoint);
  return checkpoint_ ? &*checkpoint_ : nullptr;
}

LogSegment TableState::segment() const {
  const std::lock_guard lock(mutex_);
  return segment_;
}

FileList TableState::Files(FileDetail detail) const {
  bool is_first_read = false;
  FileList files = WithSoundCheckpoint([&] {
    if (!files_ || files_->first < detail) {
      is_first_read = !files_;
      const FileList base = checkpoint() != nullptr
                                ? checkpoint()->ReadFiles(FileAction::kAdd, detail, *definition_)
                                : FileList();
      files_.emplace(detail, tail_.Over(base, tail_.adds, log_.context().threads()));
    }
    return files_->second;
  });
  if (is_first_read) WarnIfContradicted(log_, version_, files);
  return files;
}

FileList TableState::Files(FileDetail detail, const Predicate& predicate) const {
  if (predicate.is_true()) return Files(detail);
  const FileFilter filter(*definition_, predicate, log_.context());
  if (filter.needs_statistics()) detail = std::max(detail, FileDetail::kStatistics);
  return Files(detail).Where(log_.context().threads(), [&](const FileColumns& chunk, std::int64_t row) {
    return filter.MayMatch(chunk.stats(row),
                           [&](std::string_view name) { return chunk.partition_value(row, name); });
  });
}

FileList TableState::Tombstones() const {
  return WithSoundCheckpoint([&] {
    const FileList base =
        checkpoint() != nullptr
            ? checkpoint()->ReadFiles(FileAction::kRemove, FileDetail::kEverything, *definition_)
            : FileList();
    return tail_.Over(base, tail_.removes, log_.context().threads());
  });
}

std::map<std::string, AppTransaction> TableState::Transactions() const {
  return WithSoundCheckpoint([&] {
    auto transactions = tail_.transactions;
    if (checkpoint() == nullptr) return transactions;
    for (const AppTransaction& app : checkpoint()->ReadActions({"txn"}).transactions)
      transactions.emplace(app.app_id, app);
    return transactions;
  });
}

Properties TableState::Domains() const {
  return WithSoundCheckpoint([&] {
    auto domains = tail_.domains;
    if (checkpoint() != nullptr) {
      for (const Domain& domain : checkpoint()->ReadActions({"domainMetadata"}).domains)
        domains.emplace(domain.name, domain);
    }
    Properties live;
    for (const auto& [name, domain] : domains) {
      if (!domain.removed) live[name] = domain.configuration;
    }
    return live;
  });
}

}  // namespace upriver
