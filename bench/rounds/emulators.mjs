import { startEmbeddedServers } from "../../dist/src/local/embedded-servers.js";

const { dynamodbUrl, sqsUrl } = await startEmbeddedServers({ dataDir: "data" });
console.log(JSON.stringify({ dynamodbUrl, sqsUrl }));
