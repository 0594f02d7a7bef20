// The objects without the routes, which would add seconds to every test file.
export { Repository } from "../../durable-objects/repository/repository.ts";
