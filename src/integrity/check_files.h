#pragma once

#include <optional>
#include <vector>

#include "retention/survey.h"
#include "table/commit_review.h"
#include "table/problem.h"

namespace upriver {

struct NeededFile {
  DataFile file;
  Version version = 0;  ///< The latest that needs it.
  bool may_be_vacuumed = false;
  bool is_change_file = false;
  /// What to read its rows by. Null if they are not to be read.
  DefinitionPtr definition;
};

/// The first problem of each file or of its deletion vector, in the order given. With `opens`, each file's
/// footer is read too, and its rows if it comes with a definition.
std::vector<std::optional<Problem>> CheckFiles(const TableHandle& table, const std::vector<NeededFile>& files,
                                               bool opens);

/// Before this, a version that was superseded is past the table's retention.
Time VacuumCutoff(const TableHandle& table, const LogListing& listing, const LogSurvey& survey);

/// The change files of the versions up to `last`. A check of one version only asks that its own exist, but if
/// it is deep it reads the earlier ones that are still there, since the change feed up to that version needs
/// them.
void AddChangeFiles(const CommitReview& review, const LogSurvey& survey, const VerifyOptions& options,
                    Version last, Time cutoff, std::vector<NeededFile>& files);

}  // namespace upriver
