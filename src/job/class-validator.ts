import { createRequire } from 'node:module';
import type * as Library from 'class-validator';

const require = createRequire(import.meta.url);

/** Its index loads every validator and a table of phone numbers, a third of a command's start-up. */
const part = (path: string): typeof Library =>
  require(`class-validator/cjs/${path}.js`) as typeof Library;

export const { Validator } = part('validation/Validator');
export const { ValidateBy } = part('decorator/common/ValidateBy');
export const { isByteLength } = part('decorator/string/IsByteLength');
export const { isFQDN } = part('decorator/string/IsFQDN');
export const { isIP } = part('decorator/string/IsIP');
export const { isNumberString } = part('decorator/string/IsNumberString');
export const { max } = part('decorator/number/Max');
export const { min } = part('decorator/number/Min');
