import * as z from 'zod';
import { MAX_FILE_BYTES } from '../limits.js';
import { byteOffset, method, readLimit, textUpTo, withoutNul } from './define.js';

export interface FileEntry {
  path: string;
  type: 'file' | 'directory' | 'other';
}

export const filePath = withoutNul.max(4096);
export const fileContent = textUpTo(MAX_FILE_BYTES, 'write it in several files');

export const fileMethods = {
  'files.read': method(z.object({ path: filePath, fromByte: byteOffset.default(0), limit: readLimit })).returns<{
    path: string;
    content: string;
    version: string;
    size: number;
    nextByte: number;
    truncated: boolean;
  }>(),
  'files.write': method(
    z.object({ path: filePath, content: fileContent, ifVersion: z.string().max(100).optional() }),
  ).returns<{ path: string; version: string; size: number }>(),
  'files.list': method(z.object({ path: filePath, recursive: z.boolean().optional() })).returns<{
    entries: FileEntry[];
    truncated: boolean;
  }>(),
  'files.search': method(
    z.object({ path: filePath, query: z.string().min(1).max(1000), ignoreCase: z.boolean().optional() }),
  ).returns<{ matches: { path: string; line: number; text: string }[]; truncated: boolean }>(),
};
