import { ValidateBy, Validator } from './class-validator.js';
import type { Report } from './fields.js';

const validator = new Validator();

/**
 * One constraint for a property; `problemOf` gives undefined when all is well. A class-validator
 * run allocates about 6 KB, so the three fields that every job has are checked without one.
 */
export function Check<T>(problemOf: (fields: T) => string | undefined): PropertyDecorator {
  return ValidateBy({
    name: 'check',
    validator: {
      validate: (_value, args) => problemOf(args?.object as T) === undefined,
      defaultMessage: (args) => problemOf(args?.object as T) ?? '',
    },
  });
}

export function passesChecks(fields: object, report: Report): boolean {
  const errors = validator.validateSync(fields);
  for (const { property, constraints } of errors) report(property, constraints?.check ?? '');
  return errors.length === 0;
}
