import { partResumes } from '../parts.js';
import type { Tool } from '../tool.js';
import { fileTools } from './files.js';
import { humanResumes, humanTools } from './human.js';
import { messageResumes, messageTools } from './messages.js';
import { subshellTools } from './subshells.js';
import { terminalResumes, terminalTools } from './terminal.js';
import { waitTool } from './wait.js';

export const tools: Tool[] = [
  ...subshellTools,
  ...terminalTools,
  ...messageTools,
  ...humanTools,
  waitTool({ ...terminalResumes, ...messageResumes, ...humanResumes, ...partResumes }),
  ...fileTools,
];
