process.on("message", () => {
  const { user, system } = process.cpuUsage();
  globalThis.gc();
  const { heapUsed, rss } = process.memoryUsage();
  process.send({ cpuMs: (user + system) / 1000, heapBytes: heapUsed, rssBytes: rss });
});
