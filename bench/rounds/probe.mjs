process.on("message", (asked) => {
  const { user, system } = process.cpuUsage();
  // A forced collection slows what follows it, so only a question about memory gets one.
  if (asked === "memory") globalThis.gc();
  const { heapUsed, rss } = process.memoryUsage();
  process.send({ cpuMs: (user + system) / 1000, heapBytes: heapUsed, rssBytes: rss });
});
