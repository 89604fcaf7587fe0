import { useState } from "preact/hooks";
import { plural } from "../shared/format";
import type { Address } from "./address";
import { Changes, NO_PLACE } from "./changes";
import { CommitSummaries } from "./commit_summaries";
import { useTable, type ViewProps } from "./contexts";
import { AddressForm, Field, WhereField } from "./controls";
import { KeyChoice } from "./key_choice";
import { RepairableChanges } from "./repairable_changes";
import { Answered } from "./status";
import { UndoLink } from "./undo_link";
import { useRequest } from "./use_request";

const MOST_LISTED = 5;

function Comparison({ address, from, to }: { address: Address; from: number; to: number }) {
  const { name, link, subject, latest } = useTable();
  const [since, until] = [Math.min(from, to) + 1, Math.max(from, to)];
  const count = until - since + 1;
  const period = { since: String(since), until: String(until) };
  const commits = useRequest("commits", count > 0 ? { table: name, ...period, limit: MOST_LISTED } : null);
  const diff = useRequest("diff", { ...subject, from, to, where: address.text("where") });
  const repair = to === latest ? { mode: "restore", to: from } : { versions: `${since}..${until}` };

  return (
    <>
      <section class="box" aria-labelledby="between">
        <div class="box-head">
          <h2 id="between" class="grow">
            From version {from} to {to}: {plural(count, "commit")}
          </h2>
          {count > MOST_LISTED && <a href={link("history", period)}>See them all</a>}
          {from < to && (
            <UndoLink address={address} diff={diff.value} repair={repair} label="Undo all this…" />
          )}
        </div>
        <Answered request={commits} doing="Reading the commits" quiet>
          {(list) => <CommitSummaries commits={list} linkOf={(version) => link("commit", { version })} />}
        </Answered>
      </section>
      <div class="diff-settings">
        <h2>Changes</h2>
        <KeyChoice />
      </div>
      <Answered request={diff} doing="Comparing the rows" quiet>
        {(kept) =>
          from < to ? (
            <RepairableChanges key={kept.id} diff={kept} address={address} repair={repair} />
          ) : (
            <Changes diff={kept} address={address} />
          )
        }
      </Answered>
    </>
  );
}

export function CompareView({ address }: ViewProps) {
  const table = useTable();
  // What is being read does not move when a commit lands.
  const [latest] = useState(table.latest);
  const fromText = address.text("from") || String(Math.max(latest - 1, 0));
  const toText = address.text("to") || String(latest);
  const from = useRequest("table", { table: table.name, at: fromText });
  const to = useRequest("table", { table: table.name, at: toText });
  return (
    <>
      <AddressForm label="Choose two versions" resets={NO_PLACE}>
        <Field label="From" name="from" value={fromText} example="a version, time or tag" required />
        <Field label="To" name="to" value={toText} example="a version, time or tag" required />
        <WhereField address={address} />
        <button type="submit" class="primary">
          Compare
        </button>
      </AddressForm>
      <Answered request={from} doing="Finding the first version">
        {(first) => (
          <Answered request={to} doing="Finding the second version">
            {(second) => <Comparison address={address} from={first.version} to={second.version} />}
          </Answered>
        )}
      </Answered>
    </>
  );
}
