import { isAbsent, kindOf, readFields, type Fields, type Report } from './fields.js';
import { readJobId } from './job-id.js';
import { InvalidJobError, type Call, type Job, type JobRules } from './job.js';
import { MAX_DEPTH, isObject, type JsonDocument } from './json-document.js';
import { parseCall } from './parse-call.js';
import { parseTiming } from './parse-timing.js';

export type { Job };

const MAX_PROBLEMS = 10;

/** To be run before parsing, so that a job that is too large costs nothing. */
export function checkJobSize(bytes: number, rules: JobRules): void {
  if (bytes <= rules.maxJobBytes) return;
  throw new InvalidJobError(
    `the job is ${bytes} bytes, over the max_job_size of ${rules.maxJobBytes} bytes`,
  );
}

/** Checks the whole job, callbacks included. Throws InvalidJobError, naming the faulty fields. */
export function parseJob(document: JsonDocument, rules: JobRules): Job {
  if (!isObject(document.value)) {
    throw new InvalidJobError(`a job must be an object with a url, got ${kindOf(document.value)}`);
  }
  const problems: string[] = [];
  const report: Report = (field, problem) => {
    if (problems.length < MAX_PROBLEMS) problems.push(`${field} ${problem}`);
  };
  const fields = readFields(document, report);
  const call = parseCall(fields, rules, report);
  const callback = parseCallback(fields, 'callback_data', rules, report);
  const failureCallback = parseCallback(fields, 'failure_callback', rules, report);
  const id = readJobId(fields.get('job_id'), report);
  const { overrides, delayMs, notBeforeMs } = parseTiming(fields, rules, report);
  // A callback's own message wraps the result and must still parse. It has no callback itself.
  if (callback && document.depth > MAX_DEPTH) {
    report('the job', `is nested more than ${MAX_DEPTH} levels deep`);
  }
  if (!call || problems.length > 0) throw new InvalidJobError(problems.join('; '));
  return { id, call, callback, failureCallback, overrides, delayMs, notBeforeMs, document };
}

function parseCallback(
  jobFields: Fields,
  name: 'callback_data' | 'failure_callback',
  rules: JobRules,
  report: Report,
): Call | undefined {
  const document = jobFields.get(name);
  if (!document) return undefined;
  if (!isObject(document.value)) {
    report(name, `must be an object with a url, got ${kindOf(document.value)}`);
    return undefined;
  }
  // Java and .NET write a callback that was never filled in as an object of nulls.
  if (document.members().every(([, member]) => isAbsent(member.value))) return undefined;
  const reportInside: Report = (field, problem) => report(`${name}.${field}`, problem);
  return parseCall(readFields(document, reportInside), rules, reportInside);
}
