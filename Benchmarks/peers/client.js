// Round trips or receiving on node's ws. usage: client.js echo|receive URL COUNT. Prints a count, a size and seconds.
const WebSocket = require("ws");

const [kind, url, wanted] = process.argv.slice(2);
const text = "x".repeat(64);
const start = process.hrtime.bigint();
const socket = new WebSocket(url, { perMessageDeflate: false });
let [count, size] = [0, 0];

socket.on("open", () => kind === "echo" && socket.send(text));
socket.on("message", (data) => {
  count += 1;
  size += data.length;
  if (kind === "echo") count < wanted ? socket.send(text) : socket.close(1000);
});
socket.on("close", () => console.log(count, size, Number(process.hrtime.bigint() - start) / 1e9));
