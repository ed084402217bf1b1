import { readFields } from './fields.js';
import { readJobId } from './job-id.js';
import type { Job, JobRules } from './job.js';
import { JsonDocument, jsonObject } from './json-document.js';
import { parseJob } from './parse-job.js';

/**
 * What can still be read from an invalid job, so that its producer hears of it: the id, and a
 * stand-in job that holds nothing but the failure callback.
 */
export function salvageJob(document: JsonDocument, rules: JobRules): { id?: string; job?: Job } {
  const fields = readFields(document);
  const id = readJobId(fields.get('job_id'), () => undefined);
  const standIn = {
    url: 'http://never-called.invalid',
    failure_callback: fields.get('failure_callback'),
  };
  try {
    return { id, job: parseJob(JsonDocument.parse(jsonObject(standIn)), rules) };
  } catch {
    return { id };
  }
}
