import { CommitCard, Parameters } from "../shared/commit";
import { NO_PLACE } from "./changes";
import { commitInfoOf, pairsOf, RowCounts } from "./commits";
import { useTable, type ViewProps } from "./contexts";
import { AddressForm, submitEditsFirst, WhereField } from "./controls";
import { isOpen, ofCommits, Sentences, type Suspect, standingOf, suspectsOf, undoerOf } from "./findings";
import { KeyChoice } from "./key_choice";
import { RepairableChanges } from "./repairable_changes";
import type { HistoryRecord } from "./routes";
import { Answered, FailureBox, Notices } from "./status";
import { UndoLink } from "./undo_link";
import { onlyTable, useRequest } from "./use_request";

function Recorded({ commit }: { commit: HistoryRecord }) {
  const writer = pairsOf({ engine: commit.engineInfo ?? null, cluster: commit.clusterId ?? null });
  const facts = [...writer, ...[commit.job, commit.notebook, commit.operationMetrics].flatMap(pairsOf)];
  if (facts.length === 0) return null;
  return (
    <details class="recorded">
      <summary>What its writer recorded</summary>
      <Parameters parameters={facts} />
    </details>
  );
}

function Verdict({ suspect }: { suspect: Suspect }) {
  const { link } = useTable();
  const undoer = undoerOf(suspect);
  return (
    <div class={`callout ${isOpen(suspect) ? "warning" : ""}`}>
      <div>
        <strong>
          {undoer === undefined ? (
            "This commit looks wrong"
          ) : (
            <>
              This commit looked wrong, and <a href={link("commit", { version: undoer })}>version {undoer}</a>{" "}
              has {standingOf(suspect).toLowerCase()} it
            </>
          )}
        </strong>
        <Sentences suspect={suspect} />
      </div>
    </div>
  );
}

function Commit({ address, version }: ViewProps & { version: number }) {
  const table = useTable();
  const { link, subject } = table;
  const at = String(version);
  const commits = useRequest("commits", { table: table.name, since: at, until: at, limit: 1 });
  const where = version > 0 ? address.text("where") : "";
  const diff = useRequest("diff", {
    ...subject,
    ...(where ? { from: version - 1, to: version, where } : { version }),
  });
  const later = <T,>(takes: T) => (commits.value?.length ? takes : null);
  const activity = { table: table.name, first: version, last: version };
  const logged = useRequest("activity", diff.value ? null : later(activity)).value;
  const tables = [table.name];
  const checked = onlyTable(
    useRequest("findings", later({ tables, deep: address.flag("deep"), key: subject.key }), table.latest),
  );
  const suspect = suspectsOf(table.name, ofCommits(checked.value?.findings)).find(
    (found) => found.version === version,
  );
  const tags = onlyTable(useRequest("reach", diff.isRunning ? null : later({ tables }))).value?.tags ?? [];
  const tagNames = tags.filter((tag) => tag.version === version).map(({ name }) => name);
  const restoreTo = suspect && version > 0 ? version - 1 : version;

  return (
    <>
      {address.flag("applied") && (
        <p class="callout done" role="status">
          The repair is committed as version {version}. It can be undone like any other commit.
        </p>
      )}
      <Notices notices={address.list("warning").map((text) => ({ warning: true, text }))} />
      <div class="bar actions">
        <h2 class="grow">Version {version}</h2>
        {version > 0 && (
          <a class="button" href={link("commit", { version: version - 1, where })} onClick={submitEditsFirst}>
            Older
          </a>
        )}
        {version < table.latest && (
          <a class="button" href={link("commit", { version: version + 1, where })} onClick={submitEditsFirst}>
            Newer
          </a>
        )}
        <a class="button" href={link("data", { at })}>
          Browse its data
        </a>
        {restoreTo < table.latest && (
          <a class="button" href={link("repair", { mode: "restore", to: restoreTo })}>
            Restore the whole table to {restoreTo < version ? "before" : "just after"} it…
          </a>
        )}
        {version > 0 && (
          <UndoLink address={address} diff={diff.value} repair={{ versions: at }} label="Undo this commit…" />
        )}
      </div>
      <Answered request={commits} doing="Reading the commit" quiet>
        {([commit]) =>
          commit ? (
            <div class="card stack">
              <CommitCard commit={commitInfoOf(commit, tagNames)} />
              <Recorded commit={commit} />
            </div>
          ) : (
            <FailureBox failure={{ message: `the log has no commit of version ${version}`, hint: "" }} />
          )
        }
      </Answered>
      {suspect && <Verdict suspect={suspect} />}
      <div class="diff-settings">
        <h2>Changes</h2>
        <KeyChoice />
        {version > 0 && (
          <AddressForm label="Filter the changes" resets={NO_PLACE}>
            <WhereField address={address} />
            <button type="submit">Filter</button>
          </AddressForm>
        )}
      </div>
      {logged && [logged.added, logged.changed, logged.removed].flat().some(Boolean) && (
        <p class="bar faint">
          Rows, going by the log: <RowCounts activity={logged} version={version} />
        </p>
      )}
      <Answered request={diff} doing="Comparing the rows" quiet>
        {(kept) => (
          <RepairableChanges key={kept.id} diff={kept} address={address} repair={{ versions: at }} />
        )}
      </Answered>
    </>
  );
}

export function CommitView({ address }: ViewProps) {
  const version = address.number("version");
  if (version === undefined) {
    return (
      <FailureBox failure={{ message: "the address names no version", hint: "choose one in the history" }} />
    );
  }
  return <Commit key={version} address={address} version={version} />;
}
