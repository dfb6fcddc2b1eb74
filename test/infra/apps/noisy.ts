import { appWith, tool } from "./shop.ts";

console.log("Loading");
setInterval(() => {}, 1_000);

const { FROM_PROP = "unset", FROM_SHELL = "unset" } = process.env;
export default appWith([tool("a", { worker: `prop-${FROM_PROP}` }), tool("b", { worker: `shell-${FROM_SHELL}` })]);
