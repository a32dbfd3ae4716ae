// Runs a Python file under Pyodide: node pyodide.mjs PYODIDE_FOLDER WORK_FOLDER
// The work folder holds main.py and a folder of wheels, and Python sees it as its current directory.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [home, folder] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(home, "pyodide.mjs")));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/class", folder);
pyodide.FS.chdir("/class");
const micropip = readdirSync(join(folder, "wheels")).find((name) => name.startsWith("micropip"));
await pyodide.loadPackage(join(folder, "wheels", micropip));
try {
  await pyodide.runPythonAsync(readFileSync(join(folder, "main.py"), "utf8"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
