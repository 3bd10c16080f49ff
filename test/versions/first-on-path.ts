import { inject } from 'vitest';
import { pathWith } from './conda.js';

process.env.PATH = await pathWith(inject('spec'));
