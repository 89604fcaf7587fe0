#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "upriver/types.h"

namespace upriver {

struct VacuumOptions {
  std::optional<std::chrono::milliseconds> retain;  ///< The table's own retention if unset.
  bool dry_run = false;
  bool force = false;   ///< Allows a `retain` shorter than the table's, and unlocks as well.
  bool unlock = false;  ///< Deletes nothing, and declares each unfinished vacuum or log cleanup dead.
};

struct VerifyOptions {
  Ref at;
  bool all = false;
  bool deep = false;
  std::string digest = {};  ///< Of an archive, as `Archive` gave it.
};

struct RepairOptions {
  Ref at;  ///< The version whose log and files are checked.
  bool dry_run = false;
  bool accept_loss = false;  ///< Also takes the actions that lose rows.
  bool deep = false;         ///< Reads every page, as `verify` does.
};

struct ArchiveOptions {
  std::optional<Ref> at;                          ///< Just this version, and not every readable one.
  std::optional<std::chrono::milliseconds> keep;  ///< Lets untagged versions go once they are this old.
  bool follow = false;  ///< The stream gives a row for each run, and waits for new commits until cancelled.
};

struct RetentionOptions {
  std::optional<std::chrono::milliseconds> retain;  ///< The table's own retention if unset.
};

}  // namespace upriver
