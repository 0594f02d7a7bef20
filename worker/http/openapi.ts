import { z } from "zod";
import { describeNeed } from "../../core/access/need.ts";
import { ERROR_STATUS } from "../../core/errors.ts";
import { Bytes, type Contract, eventSchemaOf, takesBody, takesRawBody } from "../../core/operations/contract.ts";
import { allOperations, type NamedContract } from "../../core/operations/index.ts";
import { PATH_PARAMETER } from "../../core/operations/route.ts";
import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

const ErrorAnswer = z.object({
  error: z.object({ code: z.enum(Object.keys(ERROR_STATUS)), message: z.string(), details: z.unknown().optional() }),
});

export function schemaOf(type: z.ZodType, io: "input" | "output"): z.core.JSONSchema.JSONSchema {
  const { $schema: _, ...schema } = z.toJSONSchema(type, { io, unrepresentable: "any" });
  return schema;
}

function asJson(schema: object): object {
  return { "application/json": { schema } };
}

function contentOfAnswer(contract: Contract): object {
  if (contract.output === Bytes) return { "application/octet-stream": {} };
  const event = eventSchemaOf(contract);
  if (!event) return asJson(schemaOf(contract.output, "output"));
  return { "text/event-stream": { schema: { description: "The data of each event", ...schemaOf(event, "output") } } };
}

function describe({ group, action, contract }: NamedContract): object {
  const inPath = [...contract.path.matchAll(PATH_PARAMETER)].map(([, name]) => name);
  const { properties = {}, required = [] } = schemaOf(contract.input, "input");
  const isRaw = takesRawBody(contract);
  const fields = Object.entries(properties).filter(([name]) => !isRaw || name !== "body");
  const inBody = takesBody(contract) ? fields.filter(([name]) => !inPath.includes(name)) : [];
  const bodySchema = {
    type: "object",
    properties: Object.fromEntries(inBody),
    required: required.filter((name) => !inPath.includes(name)),
    additionalProperties: false,
  };
  return {
    operationId: `${group}.${action}`,
    tags: [group],
    summary: contract.summary,
    description: `Needs ${describeNeed(contract.permission)}.`,
    parameters: fields
      .filter((field) => !inBody.includes(field))
      .map(([name, schema]) => ({
        name,
        in: inPath.includes(name) ? "path" : "query",
        required: required.includes(name),
        schema,
      })),
    requestBody: isRaw
      ? { required: true, content: { "*/*": {} } }
      : inBody.length > 0
        ? { required: bodySchema.required.length > 0, content: asJson(bodySchema) }
        : undefined,
    responses: {
      200: {
        description: "Done",
        content: contentOfAnswer(contract),
      },
      default: { description: "Refused, or failed", content: asJson({ $ref: "#/components/schemas/Error" }) },
    },
  };
}

export function openApiDocument(publicUrl: string): object {
  const paths: Record<string, object> = {};
  for (const operation of allOperations) {
    const path = operation.contract.path.replace(PATH_PARAMETER, "{$1}");
    paths[path] = { ...paths[path], [operation.contract.method.toLowerCase()]: describe(operation) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Foldwork", version: VERSION },
    servers: [{ url: publicUrl }],
    security: [{ token: [] }],
    paths,
    components: {
      schemas: { Error: schemaOf(ErrorAnswer, "output") },
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
    },
  };
}
