/** A result that tells when something awaits it. It may fail long before anything does, which is no error. */
export class Pending extends Promise<unknown> {
  #onAwait: (() => void) | undefined;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  watch(onAwait: () => void): this {
    super.then(undefined, () => {});
    this.#onAwait = onAwait;
    return this;
  }

  // biome-ignore lint/suspicious/noThenProperty: It is a promise.
  override then<Fulfilled = unknown, Rejected = never>(
    onFulfilled?: ((value: unknown) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    this.#onAwait?.();
    return super.then(onFulfilled, onRejected);
  }
}
