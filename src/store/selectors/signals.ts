import type { SignalName } from "../../parse/facts.ts";
import type { Signal } from "../signals.ts";
import type { Member } from "./members.ts";

export function signalsOf(member: Member | null, name: SignalName): Signal[] {
  return member?.streams.flatMap(({ signals }) => signals.filter(({ id }) => id === name)) ?? [];
}
