// Preloaded into every Node process of the private copy. Its code can then connect only to this
// machine, and to the hosts in OPENCLAW_BENCH_HOSTS.
const net = require("node:net");

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/;
const allowed = String(process.env.OPENCLAW_BENCH_HOSTS).split(",");
const { connect } = net.Socket.prototype;

/** @this {net.Socket} */
function guarded(/** @type {any[]} */ ...args) {
  const [first, second] = args.flat();
  const host = first?.host ?? (typeof second === "string" ? second : "localhost");
  if (LOOPBACK.test(host) || allowed.includes(host)) return Reflect.apply(connect, this, args);
  process.nextTick(() => this.destroy(new Error("the private copy may not connect to this host")));
  return this;
}
Object.assign(net.Socket.prototype, { connect: guarded });
