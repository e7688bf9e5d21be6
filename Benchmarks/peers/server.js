// A WebSocket echo and flood on node's ws, an upload sink, and event streams that stay open. Prints its port.
const http = require("http");
const { WebSocketServer } = require("ws");

const server = http.createServer((request, response) => {
  if (request.url === "/hold") {
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    return response.write("data: open\n\n");
  }
  let size = 0;
  request.on("data", (chunk) => (size += chunk.length)).on("end", () => response.end(String(size)));
});

new WebSocketServer({ server, perMessageDeflate: false }).on("connection", (socket, request) => {
  const [, kind, size, count] = request.url.split("/");
  if (kind === "echo") return socket.on("message", (data, binary) => socket.send(data, { binary }));
  // The frames are made once, so that the server is not what is measured.
  const head = size < 126 ? [0x82, +size] : [0x82, 127, 0, 0, 0, 0, 0, size >> 16, 0, 0];
  const perBlock = size < 126 ? 10000 : 10;
  const block = Buffer.concat(Array(perBlock).fill(Buffer.concat([Buffer.from(head), Buffer.alloc(+size)])));
  let left = count / perBlock;
  const pour = () => (left-- > 0 ? request.socket.write(block, pour) : socket.close(1000));
  pour();
});

server.listen({ port: 0, host: "127.0.0.1", backlog: 16384 }, () => console.log(server.address().port));
