import { driverFor } from '../opencode/driver.js';

export const kilo = driverFor({ name: 'kilo', topic: /^Kilo CLI \| (.+?)(\.\.\.|…)?$/, logo: '▀▀  ▀▀ ▀▀▀▀▀▀' });
