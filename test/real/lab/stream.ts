/** Matchers for the objects that `watch --json` prints. */
const has = (object, fields) => Object.entries(fields).every(([name, value]) => object[name] === value);

export const incident = (fields) => (object) => has(object, { type: "incident", ...fields });
export const source = (fields) => (object) => has(object, { type: "source", ...fields });
export const event = (fields) => (object) => has(object, fields);
