import type { Finding } from "../../diagnose/types.ts";
import type { LineRef } from "../../parse/events.ts";
import type { Scope } from "../../store/data/breakdown.ts";
import type { SlowRequest } from "../../store/requests/request.ts";
import type { Period } from "../../store/selectors/windows.ts";

export const TABS = ["Now", "Members", "Load", "Incidents", "Log", "Data"] as const;
export const LEVELS = ["all", "warnings", "errors"] as const;
export const WINDOWS = ["1m", "5m", "15m", "1h", "all"] as const;
export const SORTS = ["worst", "total", "count", "size"] as const;
export const GROUPS = ["key", "resource", "namespace"] as const;
export const WRITE_SORTS = ["bytes", "writes"] as const;
export const STORED_SORTS = ["total", "live", "history", "keys"] as const;
export type WriteSort = (typeof WRITE_SORTS)[number];
export type StoredSort = (typeof STORED_SORTS)[number];
export type Tab = (typeof TABS)[number];
export type Level = (typeof LEVELS)[number];
export type WindowName = (typeof WINDOWS)[number];
export type Sort = (typeof SORTS)[number];
export type Group = (typeof GROUPS)[number];

/** What takes the place of the panes after Enter, `l` or `?`. */
export type Page =
  | { readonly kind: "key"; readonly name: string; readonly group: Group; readonly period: Period | null }
  | { readonly kind: "request"; readonly request: SlowRequest }
  | { readonly kind: "incident" | "incident-requests"; readonly finding: Finding }
  | { readonly kind: "member"; readonly key: string }
  | { readonly kind: "lines"; readonly lines: readonly LineRef[] }
  | { readonly kind: "help" };

/** Where the user is in a list or a page. */
export interface Position {
  /** The selected row's id, so that the selection stays on its row while rows come and go. */
  readonly id?: string;
  /** The first row on screen, for a page. */
  readonly top?: number;
}

/** All that the user has chosen. */
export interface View {
  readonly tab: Tab;
  /** Null until `w` is pressed: the window then follows from the log. */
  readonly window: WindowName | null;
  /** A member's key, or null for all. */
  readonly member: string | null;
  /** A pane's id. Null until one is chosen in this tab. */
  readonly focus: string | null;
  /** By pane. */
  readonly positions: Readonly<Record<string, Position>>;
  readonly filters: Readonly<Record<string, string>>;
  readonly isTypingFilter: boolean;
  readonly sort: Sort;
  readonly group: Group;
  /** How far the Data view has gone down. Both of its lists show the same part. */
  readonly scope: Scope;
  readonly writeSort: WriteSort;
  readonly storedSort: StoredSort;
  readonly level: Level;
  readonly isLocalTime: boolean;
  /** The last is on screen. */
  readonly pages: readonly { readonly page: Page; readonly position?: Position }[];
  /** An answer to the last key, shown until the next. */
  readonly notice: string | null;
}

export const FIRST_VIEW: View = {
  tab: "Now",
  window: null,
  member: null,
  focus: null,
  positions: {},
  filters: {},
  isTypingFilter: false,
  sort: "worst",
  group: "key",
  scope: {},
  writeSort: "bytes",
  storedSort: "total",
  level: "all",
  isLocalTime: false,
  pages: [],
  notice: null,
};
