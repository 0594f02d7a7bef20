// The objects without the routes, which would add seconds to every test file.
export { Alerts } from "../../durable-objects/alerts/alerts.ts";
export { Connections } from "../../durable-objects/connections/connections.ts";
export { Organization } from "../../durable-objects/organization/organization.ts";
export { Project } from "../../durable-objects/project/project.ts";
export { Repository } from "../../durable-objects/repository/repository.ts";
export { Runs } from "../../durable-objects/runs/runs.ts";
export { Operations } from "../support/no-triggers.ts";
