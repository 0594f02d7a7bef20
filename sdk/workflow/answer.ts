export interface HttpAnswerOptions<Body = unknown> {
  /** 200 by default, and 303 with a redirect. */
  status?: number;
  /** Of these: content-type, content-language, cache-control, etag, last-modified, retry-after, access-control-allow-origin. */
  headers?: Record<string, string>;
  /** Text is sent as it is, and anything else as JSON. */
  body?: Body;
  /** A whole http or https URL. */
  redirect?: string;
}

export interface HttpAnswer<Body = unknown> {
  $http: HttpAnswerOptions<Body>;
}

/** A result for a run whose webhook has `answer`, or that binding's `fallback`. */
export function httpAnswer<Body = null>(options: HttpAnswerOptions<Body>): HttpAnswer<Body> {
  return { $http: options };
}
