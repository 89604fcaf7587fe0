import { type Context, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Address, Settings } from "./address";
import type { Lake, LakeTable, TableVersion } from "./routes";

export interface ViewProps {
  address: Address;
}

export interface OpenTable extends LakeTable {
  latest: number;
  /** Of the latest version, once that has been read. */
  columns?: TableVersion["columns"];
  /** The key that the user chose, or else the table's own. */
  key: string[];
  /** The arguments that name the table to the server, which knows the table's own key. */
  subject: { table: string; key: string[] };
  /** A link to another view of the table, which keeps the chosen key. */
  link(view: string, settings?: Settings): string;
  /** Looks for new commits now. */
  refresh(): void;
}

export const LakeContext = createContext<Lake | null>(null);
export const TableContext = createContext<OpenTable | null>(null);

function useProvided<T>(context: Context<T | null>): T {
  const value = useContext(context);
  if (!value) throw new Error("a view was drawn outside its frame");
  return value;
}

export const useLake = (): Lake => useProvided(LakeContext);
export const useTable = (): OpenTable => useProvided(TableContext);
