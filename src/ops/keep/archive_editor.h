#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "table/archive_manifest.h"
#include "table/table_handle.h"

namespace upriver {

/// The next manifest of an archive, and the bytes of its pack.
struct ManifestDraft {
  Manifest manifest;
  std::string pack;

  void Pack(std::string path, std::string_view bytes);
};

/// The only writer of an archive's manifests, log and tags. It follows the protocol that
/// table/archive_manifest.h describes. Not thread-safe.
class ArchiveEditor {
 public:
  /// Finishes the last manifest, if its run did not.
  explicit ArchiveEditor(TableHandle archive);

  const TableHandle& archive() const { return archive_; }
  const Ledger& ledger() const { return ledger_; }
  /// The first call reads every manifest.
  const ArchiveInventory& inventory();

  /// Before the first manifest: marks the folder as this table's archive. Refuses one that holds anything
  /// else.
  void Claim(const std::string& table_id, const std::string& source);
  /// One that changes nothing. Its data files may be copied only after this call.
  ManifestDraft NewDraft();
  /// False if another run has made this manifest first, which puts the editor out of date.
  bool Publish(const ManifestDraft& draft);

 private:
  std::string Locate(std::string_view path) const { return JoinLocation(archive_.root(), path); }
  std::string PackLocation(const Manifest& manifest) const;
  void RequireNothingDoomed(const Manifest& manifest);
  void Finish(const Manifest& manifest, std::string_view pack);
  void Unpack(const Manifest& manifest, const ArchivedFile& file, std::string_view bytes) const;
  void DeleteReleased(const Manifest& manifest) const;

  TableHandle archive_;
  Ledger ledger_;
  std::optional<ArchiveInventory> inventory_;
  bool may_have_deleter_ = false;
};

}  // namespace upriver
