// What a process has used, from the kernel's counters.
import { readFileSync } from 'node:fs';

const CLOCK_TICK_MS = 10;

export function usageOf(pid) {
  const read = (file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const timesIn = (file) => {
    const [user, kernel] = read(file).split(') ')[1].split(' ').slice(11, 13);
    return { userMs: user * CLOCK_TICK_MS, kernelMs: kernel * CLOCK_TICK_MS };
  };
  return {
    cpuMs() {
      const { userMs, kernelMs } = timesIn('stat');
      return userMs + kernelMs;
    },
    mainThread: () => timesIn(`task/${pid}/stat`),
    peakMib: () => Math.round(Number(/VmHWM:\s+(\d+)/.exec(read('status'))[1]) / 1024),
  };
}
