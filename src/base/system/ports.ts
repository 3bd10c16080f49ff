import { createServer } from 'node:net';
import { CsError } from '../../protocol/errors.js';

export const PORTS_IN_A_RANGE = 20;
/** Below the ports that systems hand out by themselves. */
const FIRST_PORT = 21_000;
const RANGES = 500;

/** Ranges are handed out in turn, so one that is not in use yet is not given twice. Each daemon starts elsewhere. */
let lastRange = Math.floor(Math.random() * RANGES);

const isFree = (port: number) =>
  new Promise<boolean>((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });

/** The first port of a range on which nothing listens. `taken` has the first ports of ranges to leave alone. */
export async function freePortRange(taken: (string | undefined)[] = []): Promise<string> {
  for (let tries = 0; tries < RANGES; tries++) {
    lastRange = (lastRange + 1) % RANGES;
    const first = FIRST_PORT + lastRange * PORTS_IN_A_RANGE;
    const ports = Array.from({ length: PORTS_IN_A_RANGE }, (_, at) => first + at);
    if (!taken.includes(`${first}`) && (await Promise.all(ports.map(isFree))).every(Boolean)) return `${first}`;
  }
  throw new CsError('failed', `no ports from ${FIRST_PORT} on are free on 127.0.0.1; bring the loopback interface up`);
}
