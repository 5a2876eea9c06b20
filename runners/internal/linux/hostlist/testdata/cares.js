// Looks a name up with c-ares, and not through the C library.
const [host, word] = process.argv.slice(2);
require("dns").promises.resolve4(host).then(([address]) => {
  require("net").connect(80, address).resume().write(`GET /${word} HTTP/1.0\r\nHost: ${host}\r\n\r\n`);
});
