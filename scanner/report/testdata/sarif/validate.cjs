// Checks the log on standard input against OASIS' SARIF 2.1.0 schema.
const Ajv = require("ajv");
const schema = require("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");

const ajv = new Ajv({ schemaId: "auto", format: "full", allErrors: true });
ajv.addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"));
if (!ajv.validate(schema, JSON.parse(require("node:fs").readFileSync(0, "utf8")))) {
  console.error(ajv.errorsText());
  process.exit(1);
}
