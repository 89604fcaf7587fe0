#pragma once

#include <string>

#include "log/table_state.h"

namespace upriver {

// The first three give `name`, `version`, `created`, `message` and `readable`.

/// The message is the context's. Once this returns, our vacuum and log cleanup keep the version readable.
Stream AddTag(const DeltaLog& log, const std::string& name, const Ref& at);
/// Drops even a damaged tag. Throws kNotFound if there is none.
Stream DropTag(const DeltaLog& log, const std::string& name);
Stream ListTags(const DeltaLog& log);

/// Throws kDenied in read-only mode, or while the table has tags. `action` completes "cannot ...".
void RequireUntagged(const DeltaLog& log, std::string_view action);
/// DROP TABLE calls this before it changes anything. Throws kDenied while the table has tags. If the files
/// are to be deleted, it drops the tags that the table, as a shallow clone, holds on its sources.
void PrepareDrop(const DeltaLog& log, bool deletes_files);

/// Before a shallow clone commits: tags the source version, or warns that it may not. Throws as `AddTag` does
/// if the source is being vacuumed or lacks files. It leaves a note of the tag in `target`'s `_upriver`.
void PinForClone(const TableState& source, const DeltaLog& target);
/// Undoes that after a clone that failed, unless there is a table at `target`, which may need the tag.
void UnpinClone(const DeltaLog& source, const DeltaLog& target);

}  // namespace upriver
