// Gives the model Thermite's brief in each session, and a new one after each compaction.
// `thermite detach` removes this file.
export default function (pi) {
  let brief
  const forget = () => {
    brief = undefined
  }
  pi.on("session_start", forget)
  pi.on("session_compact", forget)
  pi.on("context", async ({ messages }, { cwd }) => {
    brief ??= (await pi.exec("thermite", ["session-start"], { cwd, timeout: 30000 })).stdout
    if (brief) return { messages: [{ role: "user", content: brief, timestamp: 0 }, ...messages] }
  })
}
