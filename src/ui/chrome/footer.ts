import { type Context, KEY_TABLE } from "../key-table.ts";
import { dim, fitting, gap, type Line, lineWidth, span, spread } from "../line.ts";

const SPACE = gap(2);

export function footerLine(context: Context): Line {
  const { view, focus, snapshot, size } = context.scene;
  if (view.isTypingFilter) {
    const help = size.width >= 70 ? [dim("! inverts  enter keeps  esc clears")] : [];
    return spread([span(`/${view.filters[focus] ?? ""}`, "bold"), span(" ", "selected")], help, size.width);
  }
  const hints = (isPinned: boolean): Line[] =>
    KEY_TABLE.filter((binding) => (binding.isPinned ?? false) === isPinned).flatMap(
      ({ label, brief = label, hint }) => {
        const text = hint?.(context);
        return text ? [[span(brief, "bold"), dim(` ${text}`)]] : [];
      },
    );
  const right = fitting(hints(true), size.width, SPACE);
  const notice = view.notice ?? snapshot.notice;
  if (notice && notice.length + lineWidth(right) + 2 > size.width) return [span(notice, "accent")];
  const left = [...(notice ? [[span(notice, "accent")]] : []), ...hints(false)];
  return spread(fitting(left, size.width - lineWidth(right) - 2, SPACE), right, size.width);
}
