/** As deep as any result holds a tab: a team's report has `members[].tab`. */
const DEEPEST = 3;

/** Every daemon calls itself `local`. This writes the node's name over that, in each tab of a result or an event. */
export function labelled<T>(value: T, node: string, depth = 0): T {
  if (typeof value !== 'object' || value === null || depth > DEEPEST) return value;
  if ('nodeId' in value) value.nodeId = node;
  else if (('session_id' in value || 'unmerged' in value) && 'node' in value) value.node = node;
  else if ('asked_at' in value) Object.assign(value, { node });
  else for (const part of Object.values(value)) labelled(part, node, depth + 1);
  return value;
}
