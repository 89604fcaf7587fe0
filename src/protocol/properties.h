#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.h"

namespace upriver {

inline const std::string kAppendOnly = "delta.appendOnly";
inline const std::string kCheckpointInterval = "delta.checkpointInterval";
inline const std::string kCheckpointPolicy = "delta.checkpointPolicy";
inline const std::string kCheckpointProtection = "delta.requireCheckpointProtectionBeforeVersion";
inline const std::string kColumnMappingMode = "delta.columnMapping.mode";
inline const std::string kCompressionCodec = "delta.parquet.compression.codec";
inline const std::string kConstraintPrefix = "delta.constraints.";
inline const std::string kEnableChangeDataFeed = "delta.enableChangeDataFeed";
inline const std::string kEnableDeletionVectors = "delta.enableDeletionVectors";
inline const std::string kEnableIcebergCompatV1 = "delta.enableIcebergCompatV1";
inline const std::string kEnableIcebergCompatV2 = "delta.enableIcebergCompatV2";
inline const std::string kEnableIcebergCompatV3 = "delta.enableIcebergCompatV3";
inline const std::string kEnableInCommitTimestamps = "delta.enableInCommitTimestamps";
inline const std::string kEnableLogCleanup = "delta.enableExpiredLogCleanup";
inline const std::string kEnableMaterializing = "delta.enableMaterializePartitionColumnsFeature";
inline const std::string kEnableRowTracking = "delta.enableRowTracking";
inline const std::string kEnableTypeWidening = "delta.enableTypeWidening";
inline const std::string kFeaturePrefix = "delta.feature.";
inline const std::string kFileRetention = "delta.deletedFileRetentionDuration";
inline const std::string kIndexedColumnCount = "delta.dataSkippingNumIndexedCols";
inline const std::string kIndexedColumns = "delta.dataSkippingStatsColumns";
inline const std::string kInCommitTimestampsSinceTime = "delta.inCommitTimestampEnablementTimestamp";
inline const std::string kInCommitTimestampsSinceVersion = "delta.inCommitTimestampEnablementVersion";
inline const std::string kIsolationLevel = "delta.isolationLevel";
inline const std::string kLogRetention = "delta.logRetentionDuration";
inline const std::string kMaxColumnId = "delta.columnMapping.maxColumnId";
inline const std::string kMinReaderVersion = "delta.minReaderVersion";
inline const std::string kMinWriterVersion = "delta.minWriterVersion";
inline const std::string kRowIdColumn = "delta.rowTracking.materializedRowIdColumnName";
inline const std::string kRowTrackingSuspended = "delta.rowTrackingSuspended";
inline const std::string kRowVersionColumn = "delta.rowTracking.materializedRowCommitVersionColumnName";
inline const std::string kStatsAsJson = "delta.checkpoint.writeStatsAsJson";
inline const std::string kStatsAsStruct = "delta.checkpoint.writeStatsAsStruct";
inline const std::string kTargetFileSize = "delta.targetFileSize";
inline const std::string kUniversalFormats = "delta.universalFormat.enabledFormats";
inline const std::string kWritePartitionColumns = "delta.writePartitionColumnsToParquet";
/// Ours: the users, separated by commas, who may restore, revert or vacuum.
inline const std::string kRestoreUsers = "upriver.restoreUsers";
/// Ours: the columns, separated by commas, that identify a row.
inline const std::string kKeyProperty = "upriver.key";

std::string PropertyOr(const Properties& properties, const std::string& key, std::string_view fallback);
bool IsEnabled(const Properties& properties, const std::string& key, bool fallback = false);
std::optional<std::int64_t> NumberProperty(const Properties& properties, const std::string& key);

/// The retention under `kFileRetention` or `kLogRetention`, or its default. Nothing if the table holds a
/// value that does not parse, and then nothing may be deleted.
std::optional<Duration> Retention(const Properties& properties, const std::string& key);

enum class ColumnMapping { kNone, kName, kId };
ColumnMapping ColumnMappingOf(const Properties& properties);

bool RecordsChanges(const Properties& properties);
/// CHECK constraints: name to Spark SQL.
Properties Constraints(const Properties& properties);
std::int64_t TargetFileBytes(const Properties& properties);

/// Checks a property that a user sets, and gives it as it must be stored.
std::pair<std::string, std::string> ValidateProperty(const std::string& key, const std::string& value);
/// Whether the table keeps this property for itself, so that no user may set or unset it.
bool IsManagedProperty(const std::string& key);
/// Whether the key is one of Delta's, by its prefix, whose meaning upriver does not know.
bool IsUnknownDeltaProperty(const std::string& key);
/// The stored spelling of a key that a user typed in any letter case.
std::string CanonicalKey(const std::string& key);

}  // namespace upriver
