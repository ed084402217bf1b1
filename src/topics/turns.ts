const BUDGET_MS = 1;

/** Runs long tasks a step at a time, in rotation, and leaves the rest of each turn to jobs. */
export class Turns {
  private readonly tasks: Iterator<void>[] = [];

  add(task: Iterator<void>): void {
    if (this.tasks.push(task) === 1) setImmediate(() => this.run());
  }

  private run(): void {
    const deadline = performance.now() + BUDGET_MS;
    do {
      const { done } = this.tasks[0]!.next();
      const task = this.tasks.shift()!;
      if (!done) this.tasks.push(task);
    } while (this.tasks.length > 0 && performance.now() < deadline);
    if (this.tasks.length > 0) setImmediate(() => this.run());
  }
}
