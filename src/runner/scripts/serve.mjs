// The request loop of the runner protocol (docs/runner-protocol.md).

/** @typedef {{id: string, text: string, score?: number, path?: string, shown?: string}} Memory */
/** @typedef {{id: string, text: string, age_days?: number | null, native?: unknown}} Planted */
/** @typedef {{arm: string, query: string, k: number}} SearchRequest */
/** @typedef {{cursor?: number | null}} CorpusRequest */
/** @typedef {{dir: string, keep: boolean, memories: Planted[], options?: unknown}} FillRequest */

/**
 * @typedef {object} Target
 * @property {() => object} hello Everything but `protocol` and `capabilities`.
 * @property {(request: SearchRequest) => Promise<Memory[]>} search
 * @property {(request: CorpusRequest) => {memories: Memory[], next: number | null}} [corpus]
 * @property {() => Promise<object>} [check]
 * @property {(request: FillRequest) => Promise<void>} [fill]
 * @property {() => Promise<void> | void} [close]
 */

const PROTOCOL = 1;
const CAPABILITIES = /** @type {const} */ (["corpus", "check", "fill"]);
const CLOSE_TIMEOUT_MS = 3000;

/** A failure that has its own code in the protocol. Any other is reported as `failed`. */
export class RunnerError extends Error {
  /**
   * @param {string} code
   * @param {unknown} [cause] Shown on stderr only.
   */
  constructor(code, cause) {
    super(code, { cause });
    this.code = code;
  }
}

/**
 * Answers requests until stdin closes, then ends the process.
 * @template Options
 * @param {(options: Options) => Promise<Target>} open Gets the JSON in the first argument.
 *   `open` must import the measured system, so that stdout is diverted by then.
 */
export async function serve(open) {
  // Dying of the signal would skip the exit handlers, which stop a local embedding server.
  process.on("SIGTERM", () => process.exit(1));
  const send = claimStdout();
  const orCrash = watchForCrashes();
  /** @type {Promise<Target> | undefined} */
  let opening;
  const start = async () => open(JSON.parse(process.argv[2]));

  for await (const line of readLines(process.stdin)) {
    try {
      const target = await orCrash((opening ??= start()));
      await send(await orCrash(answer(target, JSON.parse(line))));
    } catch (error) {
      // For someone who drives the runner by hand: the bench discards stderr.
      console.error(error);
      await send({ error: { code: error instanceof RunnerError ? error.code : "failed" } });
    }
  }

  // The measured system may keep timers and workers alive, so leave explicitly.
  setTimeout(() => process.exit(0), CLOSE_TIMEOUT_MS);
  await opening?.then((target) => target.close?.()).catch(() => {});
  process.exit(0);
}

/**
 * @param {Target} target
 * @param {{op: string} & SearchRequest & CorpusRequest & FillRequest} request
 * @returns {Promise<object>}
 */
async function answer(target, request) {
  if (request.op === "hello") {
    const capabilities = CAPABILITIES.filter((name) => target[name]);
    return { protocol: PROTOCOL, capabilities, ...target.hello() };
  }
  if (request.op === "search") return { results: await target.search(request) };
  if (request.op === "corpus" && target.corpus) return target.corpus(request);
  if (request.op === "check" && target.check) return target.check();
  if (request.op === "fill" && target.fill) return target.fill(request).then(() => ({}));
  throw new Error("unknown operation");
}

/**
 * Sends whatever else the process prints to stderr.
 * @returns {(reply: object) => Promise<void>} The only way left to the real stdout.
 */
function claimStdout() {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  process.stdout.on("error", () => process.exit(1));
  return (reply) => new Promise((resolve) => write(`${JSON.stringify(reply)}\n`, () => resolve()));
}

/**
 * After an uncaught exception nothing can be trusted, so this and every later request fail.
 * @returns {<T>(work: Promise<T>) => Promise<T>}
 */
function watchForCrashes() {
  /** @type {Error | undefined} */
  let crash;
  /** @type {((error: Error) => void) | undefined} */
  let failCurrent;
  process.on("uncaughtException", (error) => {
    crash = new Error("uncaught exception", { cause: error });
    failCurrent?.(crash);
  });
  return (work) =>
    new Promise((resolve, reject) => {
      failCurrent = reject;
      if (crash) reject(crash);
      work.then(resolve, reject);
    });
}

/**
 * Splits at line feeds only: `readline` also splits at U+2028, which JSON strings may hold.
 * @param {NodeJS.ReadableStream} stream
 * @returns {AsyncGenerator<string>}
 */
async function* readLines(stream) {
  stream.setEncoding("utf8");
  let pending = "";
  for await (const chunk of stream) {
    const [first, ...rest] = String(chunk).split("\n");
    pending += first;
    for (const piece of rest) {
      if (pending.trim()) yield pending;
      pending = piece;
    }
  }
  if (pending.trim()) yield pending;
}
