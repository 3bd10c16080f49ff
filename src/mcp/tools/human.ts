import type { Resume, Tool } from '../tool.js';

export const humanTools: Tool[] = [];

/** By the kind that their handles start with. */
export const humanResumes: Record<string, Resume> = {};
