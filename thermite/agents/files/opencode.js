// Gives the model Thermite's brief in each session, and a new one after each compaction.
// `thermite detach` removes this file.
export const Thermite = async ({ $, directory }) => {
  const briefs = new Map()
  const fetchBrief = () => $`thermite session-start`.cwd(directory).nothrow().text()
  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!briefs.has(sessionID)) briefs.set(sessionID, fetchBrief())
      const brief = await briefs.get(sessionID)
      if (brief) system.push(brief)
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") briefs.delete(event.properties.sessionID)
    },
  }
}
