#include "log/table_state.h"

#include <algorithm>

#include "base/text.h"
#include "log/version_checksum.h"
#include "protocol/features.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

bool IsDamage(ErrorCode code) {
  return code == ErrorCode::kCorrupt || code == ErrorCode::kNotFound ||
         code == ErrorCode::kVersionUnavailable;
}

bool IsSameFile(const ObjectInfo& a, const ObjectInfo& b) {
  return a.name == b.name && a.revision == b.revision && a.revision != kUnknownRevision;
}

bool HaveSameCheckpoint(const LogSegment& a, const LogSegment& b) {
  if (!a.checkpoint || !b.checkpoint) return !a.checkpoint && !b.checkpoint;
  return std::ranges::equal(a.checkpoint->parts, b.checkpoint->parts, IsSameFile);
}

/// Whether `later` is `earlier`, or that with more commits after it.
bool Continues(const LogSegment& earlier, const LogSegment& later) {
  const auto first_other =
      std::ranges::mismatch(earlier.commits, later.commits, IsSameFile, &LogFile::object, &LogFile::object)
          .in1;
  return HaveSameCheckpoint(earlier, later) && first_other == earlier.commits.end();
}

/// Null if it has both that define a table.
const char* LackingAction(const Actions& actions) {
  if (!actions.protocol) return "protocol";
  return actions.metadata ? nullptr : "metaData";
}

}  // namespace

template <typename Read>
auto TableState::WithSoundCheckpoint(const Context& context, const Read& read) const {
  for (ReplayPtr current = replay();;) {
    try {
      return read(*current);
    } catch (const Error& error) {
      if (!current->checkpoint || !IsDamage(error.code())) throw;
      current = Avoiding(context, *current, error);
      const std::lock_guard lock(mutex_);
      replay_ = current;
    }
  }
}

TableState::TableState(const Context& context, CommitLogPtr log, LogSegment segment, const TableState* other)
    : log_(std::move(log)),
      version_(segment.version),
      replay_(
          MakeReplay(context, std::move(segment), other != nullptr ? other->replay().get() : nullptr, {})) {
  const Actions found = WithSoundCheckpoint(context, [&](const Replay& replay) {
    const LogTail& tail = replay.tail;
    Actions actions;
    if ((!tail.protocol || !tail.metadata) && replay.checkpoint) {
      actions = replay.checkpoint->ReadActions(context, {"protocol", "metaData"});
      if (const char* kind = LackingAction(actions))
        throw Error(ErrorCode::kCorrupt, Format("it has no {} action", kind));
    }
    if (tail.protocol) actions.protocol = tail.protocol;
    if (tail.metadata) actions.metadata = tail.metadata;
    return actions;
  });
  if (found.protocol) log_->RequireReadable(*found.protocol);
  if (const char* kind = LackingAction(found)) {
    throw Error(
        ErrorCode::kCorrupt,
        Format("the log of {} has no {} action up to version {}", root(), kind, version_),
        Format("the first commit, {}, should hold one; put it back from a backup", log_->CommitLocation(0)));
  }
  try {
    definition_ = std::make_shared<TableDefinition>(*found.protocol, *found.metadata);
  } catch (const Error& error) {
    throw Error(error.code(), Format("cannot read version {} of {}: {}", version_, root(), error.what()),
                error.hint());
  }
}

TableState::ReplayPtr TableState::replay() const {
  const std::lock_guard lock(mutex_);
  return replay_;
}

TableState::ReplayPtr TableState::MakeReplay(const Context& context, LogSegment segment, const Replay* other,
                                             std::set<std::string> damaged) const {
  Replay made{.segment = std::move(segment), .damaged = std::move(damaged)};
  if (other != nullptr && HaveSameCheckpoint(other->segment, made.segment)) {
    made.checkpoint = other->checkpoint;
  } else if (made.segment.checkpoint) {
    made.checkpoint = std::make_shared<CheckpointReader>(log_, *made.segment.checkpoint);
  }
  std::span<const LogFile> unread = made.segment.commits;
  if (other != nullptr && Continues(other->segment, made.segment)) {
    made.tail = other->tail;
    unread = unread.subspan(other->segment.commits.size());
  }
  made.tail = made.tail.Extended(context, *log_, unread);
  return std::make_shared<const Replay>(std::move(made));
}

TableState::ReplayPtr TableState::Avoiding(const Context& context, const Replay& broken,
                                           const Error& damage) const {
  const std::string& name = broken.segment.checkpoint->parts[0].name;
  std::set<std::string> damaged = broken.damaged;
  damaged.insert(name);
  auto other = FindSegment(log_->List(ListDetail::kNames), version_, damaged);
  const std::string cause = Format("the checkpoint {} is damaged ({})",
                                   log_->LocateListed(broken.segment.checkpoint->parts[0]), damage.what());
  if (!other) {
    throw Error(ErrorCode::kCorrupt,
                Format("cannot read version {}: {}, and the commits before it are gone", version_, cause),
                "put back the checkpoint from a backup");
  }
  context.Warn(cause + "; reading older log files instead, until `upriver repair` rewrites it");
  return MakeReplay(context, std::move(*other), nullptr, std::move(damaged));
}

FileList TableState::Files(const Context& context, FileDetail detail) const {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const KnownFiles> known = files_;
  lock.unlock();
  if (!known || known->detail < detail) {
    FileList files = WithSoundCheckpoint(context, [&](const Replay& replay) {
      const FileList base = replay.checkpoint ? replay.checkpoint->Adds(context, detail) : FileList();
      return replay.tail.Over(base, replay.tail.adds, context.threads());
    });
    auto warning = known ? known->warning : FindContradiction(*log_, version_, files);
    known = std::make_shared<const KnownFiles>(KnownFiles{detail, std::move(files), std::move(warning)});
    lock.lock();
    if (!files_ || files_->detail < detail) files_ = known;
    lock.unlock();
  }
  if (known->warning) context.Warn(*known->warning);
  return known->files;
}

FileList TableState::Files(const Context& context, FileDetail detail, const Predicate& predicate) const {
  if (predicate.is_true()) return Files(context, detail);
  const FileFilter filter(*definition_, predicate, context);
  if (filter.needs_statistics()) detail = std::max(detail, FileDetail::kStatistics);
  return Files(context, detail).Where(context.threads(), [&](const FileColumns& chunk, std::int64_t row) {
    return filter.MayMatch(chunk.stats(row),
                           [&](std::string_view name) { return chunk.partition_value(row, name); });
  });
}

FileList TableState::Tombstones(const Context& context) const {
  return WithSoundCheckpoint(context, [&](const Replay& replay) {
    const FileList base = replay.checkpoint ? replay.checkpoint->Removes(context) : FileList();
    return replay.tail.Over(base, replay.tail.removes, context.threads());
  });
}

std::map<std::string, AppTransaction> TableState::Transactions(const Context& context) const {
  return WithSoundCheckpoint(context, [&](const Replay& replay) {
    auto transactions = replay.tail.transactions;
    if (!replay.checkpoint) return transactions;
    for (const AppTransaction& app : replay.checkpoint->ReadActions(context, {"txn"}).transactions)
      transactions.emplace(app.app_id, app);
    return transactions;
  });
}

Properties TableState::Domains(const Context& context) const {
  return WithSoundCheckpoint(context, [&](const Replay& replay) {
    auto domains = replay.tail.domains;
    if (replay.checkpoint) {
      for (const Domain& domain : replay.checkpoint->ReadActions(context, {"domainMetadata"}).domains)
        domains.emplace(domain.name, domain);
    }
    Properties live;
    for (const auto& [name, domain] : domains) {
      if (!domain.removed) live[name] = domain.configuration;
    }
    return live;
  });
}

std::size_t TableState::FilesReadOf(const LogSegment& segment) const {
  const ReplayPtr own = replay();
  const std::size_t checkpoints = segment.checkpoint && HaveSameCheckpoint(own->segment, segment) ? 1 : 0;
  return checkpoints + (Continues(own->segment, segment) ? own->segment.commits.size() : 0);
}

std::int64_t TableState::MemoryBytes() const {
  const ReplayPtr own = replay();
  return own->tail.adds.MemoryBytes() + (own->checkpoint ? own->checkpoint->MemoryBytes() : 0);
}

}  // namespace upriver
