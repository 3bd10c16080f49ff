import { existsSync, mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import sqlite from 'node-sqlite3-wasm';
import { CsError } from '../../protocol/errors.js';
import { refusedBySystem, unless } from '../system/expected.js';
import { isDirectory } from '../system/files.js';
import { flush } from './folder.js';

export type Values = Record<string, sqlite.SQLiteValue>;

/** Disk space that is freed when the disk is full, so that acknowledged messages can still be processed. */
const RESERVE_BYTES = 256 * 1024;
const CACHE_KIB = 1024;
const LARGEST_IDLE_LOG_BYTES = 8 * 1024 * 1024;

const failsWith = (error: unknown, cause: RegExp) => error instanceof sqlite.SQLite3Error && cause.test(error.message);

export const isCorruption = (error: unknown): boolean => failsWith(error, /malformed|not a database/);

/** An SQLite file that this process alone has open. */
export class Database {
  private readonly connection: sqlite.Database;
  private readonly statements = new Map<string, sqlite.Statement>();
  private readonly reserve: string;
  private hasReserve: boolean;
  private syncing: Promise<void> | undefined;
  private nextSync: Promise<void> | undefined;

  constructor(private readonly file: string) {
    // A crash leaves this lock behind. The daemon's own lock is what keeps a second writer out.
    rmSync(`${file}.lock`, { recursive: true, force: true });
    // The `sqlite3` tool cannot see that lock, and would delete the log when it ends. With a folder here, it can only read.
    if (!isDirectory(`${file}-shm`)) rmSync(`${file}-shm`, { force: true });
    unless(refusedBySystem, () => mkdirSync(`${file}-shm`, { recursive: true }));
    this.reserve = `${file}.reserve`;
    this.hasReserve = existsSync(this.reserve);
    const isNew = !existsSync(file);
    this.connection = new sqlite.Database(file);
    try {
      this.exec('pragma locking_mode = exclusive');
      // Only for a new file, since the pragma writes and the daemon must be able to start on a full disk.
      if (isNew) this.exec('pragma auto_vacuum = incremental');
      // A commit is not synced, as that would stop every queue for its duration. `flush` does it off the event loop.
      this.exec(`pragma journal_mode = wal; pragma synchronous = normal;
        pragma cache_size = -${CACHE_KIB}; pragma journal_size_limit = ${LARGEST_IDLE_LOG_BYTES}`);
    } catch (error) {
      this.connection.close();
      throw this.explained(error);
    }
  }

  exec(sql: string): void {
    this.connection.exec(sql);
  }

  /** Runs any one statement, with a value for each `$name` in it. */
  all<Row>(sql: string, values: Values = {}): Row[] {
    const statement = this.statements.get(sql) ?? this.connection.prepare(sql);
    this.statements.delete(sql);
    try {
      const rows = statement.all(Object.fromEntries(Object.entries(values).map(([key, value]) => [`$${key}`, value])));
      this.statements.set(sql, statement);
      return rows as Row[];
    } catch (error) {
      // A statement that has failed would report the error again at its next use, and when it is finalized.
      unless(
        (again) => again instanceof sqlite.SQLite3Error,
        () => statement.finalize(),
      );
      throw error;
    }
  }

  /** A transaction that takes on something new, and so is refused while the disk is full. */
  add<T>(change: () => T): T {
    if (!this.hasReserve) this.makeReserve();
    try {
      return this.transaction(change);
    } catch (error) {
      throw this.explained(error);
    }
  }

  /** A transaction that records progress, and may use the reserve. */
  amend<T>(change: () => T): T {
    try {
      return this.transaction(change);
    } catch (error) {
      if (!this.isDiskFull(error)) throw error;
    }
    rmSync(this.reserve, { force: true });
    this.hasReserve = false;
    try {
      this.checkpoint();
      return this.transaction(change);
    } catch (error) {
      throw this.explained(error);
    }
  }

  /** Puts everything on disk before it returns, and lets the write-ahead log start again from its beginning. */
  checkpoint(): void {
    this.exec('pragma wal_checkpoint(restart)');
  }

  /** Resolves once every commit so far would survive a power cut. Callers at the same moment share one sync. */
  flush(): Promise<void> {
    if (this.syncing) {
      const again = () => {
        this.nextSync = undefined;
        return this.flush();
      };
      this.nextSync ??= this.syncing.then(again, again);
      return this.nextSync;
    }
    this.syncing = flush([`${this.file}-wal`]).finally(() => {
      this.syncing = undefined;
    });
    return this.syncing;
  }

  close(): void {
    for (const statement of this.statements.values()) statement.finalize();
    this.connection.close();
    unless(refusedBySystem, () => rmSync(`${this.file}-shm`, { recursive: true }));
  }

  private transaction<T>(change: () => T): T {
    this.all('begin');
    try {
      const result = change();
      this.all('commit');
      return result;
    } catch (error) {
      if (this.connection.inTransaction) this.exec('rollback');
      throw error;
    }
  }

  private makeReserve(): void {
    try {
      writeFileSync(this.reserve, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 });
      this.hasReserve = true;
    } catch (error) {
      rmSync(this.reserve, { force: true });
      throw error;
    }
  }

  /** This SQLite reports every failed write alike. */
  private isDiskFull(error: unknown): boolean {
    const space = unless(refusedBySystem, () => statfsSync(dirname(this.file)));
    return failsWith(error, /I\/O|full/) && !!space && space.bavail * space.bsize < 4 * RESERVE_BYTES;
  }

  private explained(error: unknown): unknown {
    if (this.isDiskFull(error)) return Object.assign(new Error('no space left'), { code: 'ENOSPC' });
    if (!failsWith(error, /I\/O|open|readonly/)) return error;
    const cause = `${this.file} cannot be written (${(error as Error).message})`;
    return new CsError('failed', `${cause}; check its disk, quota and permissions, then try again`);
  }
}
