#include "log/commit_cache.h"

namespace upriver {
namespace {

std::int64_t InfoBytes(const CommitInfo& info) {
  std::size_t bytes = 0;
  for (const auto* text : {&info.user_id, &info.user_name, &info.operation, &info.cluster_id,
                           &info.isolation_level, &info.user_metadata, &info.engine_info}) {
    if (*text) bytes += (*text)->size();
  }
  for (const auto* pairs : {&info.parameters, &info.job, &info.notebook, &info.metrics}) {
    if (!*pairs) continue;
    for (const auto& pair : **pairs)
      bytes += sizeof pair + pair.first.size() + (pair.second ? pair.second->size() : 0);
  }
  return static_cast<std::int64_t>(bytes);
}

}  // namespace

template <typename T>
std::shared_ptr<const T> CommitCache::Shelf<T>::Find(const ObjectInfo& file) {
  const std::lock_guard lock(mutex);
  const auto found = entries.find(file.name);
  return found != entries.end() && found->second.revision == file.revision ? found->second.value : nullptr;
}

template <typename T>
void CommitCache::Shelf<T>::Keep(const ObjectInfo& file, std::shared_ptr<const T> value, std::int64_t bytes) {
  constexpr std::int64_t kBookkeepingBytes = 160;
  if (file.revision == kUnknownRevision) return;
  const std::lock_guard lock(mutex);
  Entry& entry = entries[file.name];
  free_bytes += entry.bytes;
  entry = {file.revision, bytes + kBookkeepingBytes + std::int64_t{sizeof(T)}, std::move(value)};
  free_bytes -= entry.bytes;
  while (free_bytes < 0) free_bytes += entries.extract(entries.begin()).mapped().bytes;
}

std::optional<std::string> CommitCache::FindText(const ObjectInfo& file) {
  const auto text = texts_.Find(file);
  return text ? std::optional(*text) : std::nullopt;
}

void CommitCache::KeepText(const ObjectInfo& file, const std::string& text) {
  // A copy of a large commit would cost every caller memory. A snapshot holds its files in a smaller form.
  constexpr std::int64_t kLargestText = 1 << 20;
  if (std::ssize(text) <= kLargestText)
    texts_.Keep(file, std::make_shared<const std::string>(text), std::ssize(text));
}

CommitInfoPtr CommitCache::FindInfo(const ObjectInfo& file) { return infos_.Find(file); }

void CommitCache::KeepInfo(const ObjectInfo& file, CommitInfoPtr info) {
  const std::int64_t bytes = *info ? InfoBytes(**info) : 0;
  infos_.Keep(file, std::move(info), bytes);
}

}  // namespace upriver
