import type { Tool } from '../tool.js';
import { humanResumes, humanTools } from './human.js';
import { waitTool } from './wait.js';

export const tools: Tool[] = [...humanTools, waitTool({ ...humanResumes })];
