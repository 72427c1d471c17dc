// Fails unless Khronos' validator has no error and no warning for any of the files.
const { readFileSync } = require("node:fs");
const { validateBytes } = require("gltf-validator");

for (const path of process.argv.slice(2)) {
  validateBytes(new Uint8Array(readFileSync(path))).then(({ issues, info }) => {
    if (issues.numErrors + issues.numWarnings > 0) {
      console.error(path, issues.messages);
      process.exitCode = 1;
    } else {
      console.log(`${path}: ${info.totalTriangleCount} triangles, valid`);
    }
  });
}
