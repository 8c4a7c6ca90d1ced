/** A report before it is text or Markdown. Every string in it is plain text, for the renderer to make safe. */
export type Block =
  | { readonly type: "heading"; readonly level: 1 | 2 | 3; readonly text: string; readonly severity?: string }
  | { readonly type: "paragraph"; readonly text: string }
  | {
      readonly type: "list";
      readonly title?: string;
      readonly isNumbered?: boolean;
      readonly items: readonly ListItem[];
    }
  | {
      readonly type: "table";
      readonly head: readonly string[];
      readonly rows: readonly (readonly string[])[];
      readonly rightAligned?: readonly number[];
    }
  | {
      readonly type: "lines";
      readonly title: string;
      readonly lines: readonly { readonly place: string; readonly text: string }[];
    };

export interface ListItem {
  readonly text: string;
  readonly command?: string;
}
