/** A JSON Schema, or any other object of an OpenAPI document. */
export type Schema = Record<string, unknown>;

export const text = (description?: string): Schema => ({ type: 'string', description });
export const flag = (description?: string): Schema => ({ type: 'boolean', description });
export const count = (description?: string): Schema => ({ type: 'integer', description });
export const time: Schema = { type: 'string', format: 'date-time' };
export const listOf = (items: Schema): Schema => ({ type: 'array', items });
export const orNull = (schema: Schema): Schema => ({ ...schema, type: [schema.type, 'null'] });
export const named = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` });

export function objectOf(
  required: Record<string, Schema>,
  optional: Record<string, Schema> = {},
): Schema {
  const properties = { ...required, ...optional };
  return { type: 'object', required: Object.keys(required), properties };
}

export function json(description: string, schema: Schema): Schema {
  return { description, content: { 'application/json': { schema } } };
}
