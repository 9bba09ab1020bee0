// Requests to the service's public API.

import { session } from "./session.js";

/** A failure whose message is fit to show. */
export class ApiError extends Error {
  constructor(message, status = 0) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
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
  const response = await fetch(url, { method, headers, body, signal, cache: "no-store" }).catch(noAnswer);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  if (response.status === 401) refuse(key, "the service does not know this key: it may have been revoked");
  throw new ApiError(problem.detail ?? `the service answered with status ${response.status}`, response.status);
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
  throw new ApiError("the service does not answer: check that it is running, and your connection");
}

function refuse(key, reason) {
  const error = new ApiError(reason, 401);
  if (key === session.key) session.end(error.message);
  throw error;
}
