import type { Session } from "../playback/session.ts";
export async function showOnScreen(_s: Session, _o: unknown, _q: () => void, _r: () => Promise<void>): Promise<void> {}
