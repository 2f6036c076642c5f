// Usage: load.js LIBRARY MODE FILE... Loads the files, of which the first wins, and prints the environment.
const [library, mode, ...path] = process.argv.slice(2);
const load = async (name) => (await import(name)).default;
let env = process.env;
if (library === "next") {
  if (mode === "test") env.NODE_ENV = mode;
  (await load("@next/env")).loadEnvConfig(".", mode !== "production");
} else if (library.startsWith("vite")) {
  env = (await import(library)).loadEnv(mode, ".", "");
} else if (library !== "node") {
  const loaded = (await load("dotenv")).config({ path, quiet: true });
  if (library !== "dotenv") (await load(library)).expand(loaded);
}
console.log(JSON.stringify(env));
