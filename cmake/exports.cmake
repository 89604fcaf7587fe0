# What libupriver exports, by name within the namespace upriver. A class stands for all of its members.

# The API of include/upriver.
set(exported Error LibraryVersion Next Session Snapshot Table TableSet)

# The rest is for our own front ends, which ship with the library. It may change in any release.
# The command: result formats, and helpers for its arguments and its shell.
list(APPEND exported
  ChangesView HistoryView PlainView RetentionView MakeArrowWriter MakeCsvWriter MakeJsonWriter MakeParquetWriter
  BlameView CheckView FirstChangesView ShowView TrendView SuggestNames
  CutToWidth IsVariant Neutralise Screen TextOf
  Collect Context FormatArguments Join Lower NormalizeLocation ParseDuration ParseInt RandomUuid SchemeOf Split Trim Upper
  SplitNames EndsWithSemicolon Keywords)
# Its check of the file that -o names.
list(APPEND exported MakeLocalStore RequireOutsideArchives)
# `upriver ui`, and the clock of the demo's lakehouse.
list(APPEND exported UiServer FormatDate)
# The Python package: streams, and values as text.
list(APPEND exported AppendFieldText Check MakeStream StreamOf)
# upriver.spark: the plans and tasks of src/distributed, and what finds their tables.
list(APPEND exported
  CommitWrite FinishDiff PlanAppends PlanChanges PlanDiff PlanInserts PlanRead PlanWrite
  ReadChangeTask ReadDiffTask ReadScanTask RunWriteTask
  ArchiveOnCluster Drain FindStageError RevertOnCluster RunStage
  ChangeResult::ChangeResult FromArrowSchema ParseSchema SchemaJson ToArrowSchema
  MakeStore RequireUnpinned ResolveVersion SharedTable::Load SqlSession::SqlSession
  TableSession::Find TableSession::Open TableSession::ParseArgument TableSession::Place TableSession::Qualify
  TableSession::Require TableSession::ToChange TableSession::WriteTo TableSession::catalog TableSession::store
  IsRemote TakeRefSuffix)

# A mangled name gives the length of each part, so a pattern matches that name and no longer one.
set(patterns "_ZT[ISV]N7upriver5ErrorE;")
foreach(name IN LISTS exported)
  string(REPLACE "::" ";" parts ${name})
  set(mangled 7upriver)
  set(previous "")
  foreach(part IN LISTS parts)
    if(part STREQUAL previous)
      string(APPEND mangled C)  # A constructor.
    else()
      string(LENGTH ${part} length)
      string(APPEND mangled ${length}${part})
    endif()
    set(previous ${part})
  endforeach()
  string(APPEND patterns "\n    _ZN${mangled}*; _ZNK${mangled}*;")
endforeach()

set(export_script ${PROJECT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${export_script} CONTENT "{\n  global:\n    @patterns@\n  local: *;\n};\n" @ONLY)
target_link_options(upriver PRIVATE LINKER:--version-script=${export_script})
set_property(TARGET upriver APPEND PROPERTY LINK_DEPENDS ${export_script})
