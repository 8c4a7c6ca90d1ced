import { type Context, KEY_TABLE } from "../key-table.ts";
import { dim, fitting, gap, type Line, lineWidth, span, spread } from "../line.ts";

const SPACE = gap(2);

export function footerLine(context: Context): Line {
  const { view, snapshot, size } = context.scene;
  if (view.isTypingFilter) {
    const help = size.width >= 70 ? [dim("! inverts  enter keeps  esc clears")] : [];
    return spread([span(`/${view.filters[view.focus] ?? ""}`, "bold"), span(" ", "selected")], help, size.width);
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
  if (notice)
    return spread([span(notice, "accent")], notice.length + lineWidth(right) < size.width ? right : [], size.width);
  return spread(fitting(hints(false), size.width - lineWidth(right) - 2, SPACE), right, size.width);
}
