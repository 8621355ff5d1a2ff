// What the Go test that runs a script has set up for it.

/**
 * Returns a variable that the test must have set.
 * @param {string} name
 */
export function env(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set: run this script with "go test ./clients"`);
  return value;
}
