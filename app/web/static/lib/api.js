// Requests to the service's public API.

import { noteAnswer, noteFailure } from "./connection.js";
import { session } from "./session.js";

const NO_ANSWER = "the service does not answer: check that it is running, and your connection";
// A reading that takes this long counts as an outage, and after the second time it is given up.
const OVERDUE_MS = 10_000;
const GIVEN_UP_MS = 60_000;

/** A failure whose message is fit to show. `batch` is what an upload had stored before it. */
export class ApiError extends Error {
  constructor(message, status = 0, batch = null) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    Object.assign(this, { status, batch });
  }

  /** Then nothing was changed. After any other failure, nobody knows. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500 && !this.batch;
  }
}

/** A name as one segment of a path. */
export function segment(name) {
  // A browser resolves these even when they are escaped: erasing the device ".." would delete its site.
  if (name === "." || name === "..") throw new ApiError(`a browser cannot address the name "${name}": use the API`);
  return encodeURIComponent(name);
}

/** `path` lies under /v1. A `body` that is no Blob is sent as JSON. */
export async function call(method, path, { body, query = {}, signal, key = session.key } = {}) {
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value != null) url.searchParams.append(name, value);
  }
  if (!/^[!-~]+$/.test(key)) refuse(key, "the key holds characters that no key has: copy it again");
  const headers = { Authorization: `Bearer ${key}` };
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const options = { method, headers, body, signal, cache: "no-store" };
  const response = await (method === "GET" ? read(url, options) : fetch(url, options).catch(unknownOutcome));
  if (response.ok) return response;
  if (response.status === 401) refuse(key, "the service does not know this key: it may have been revoked");
  throw await problemOf(response);
}

/** Fetches, and tells lib/connection.js how it went. */
async function read(url, options) {
  const patience = new AbortController();
  const timers = [
    setTimeout(() => noteFailure(url.pathname, new ApiError(NO_ANSWER)), OVERDUE_MS),
    setTimeout(() => patience.abort(new Error()), GIVEN_UP_MS),
  ];
  try {
    const signal = AbortSignal.any([patience.signal, options.signal].filter(Boolean));
    const response = await fetch(url, { ...options, signal }).catch(noAnswer);
    if (response.status >= 500) throw await problemOf(response);
    noteAnswer(url.pathname, response);
    return response;
  } catch (error) {
    if (error instanceof ApiError) noteFailure(url.pathname, error);
    throw error;
  } finally {
    timers.forEach(clearTimeout);
  }
}

async function problemOf(response) {
  const { detail, batch } = await response.json().catch(() => ({}));
  return new ApiError(detail ?? `the service answered with status ${response.status}`, response.status, batch);
}

export async function json(method, path, options) {
  const response = await call(method, path, options);
  return response.status === 204 ? null : response.json().catch(noAnswer);
}

export async function blob(method, path, options) {
  return (await call(method, path, options)).blob().catch(noAnswer);
}

/** What a request gives, or null if there is no such thing. */
export function orMissing(request) {
  return request.catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

function noAnswer(error) {
  if (error.name === "AbortError") throw error;
  throw new ApiError(NO_ANSWER);
}

function unknownOutcome(error) {
  if (error.name === "AbortError") throw error;
  throw new ApiError("no answer came, so this may or may not have been done: check your connection, and look again");
}

function refuse(key, reason) {
  const error = new ApiError(reason, 401);
  if (key === session.key) session.drop(error.message);
  throw error;
}
