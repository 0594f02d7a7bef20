# The image of every sandbox on Cloudflare. Its build context is the repository's root.

FROM node:24-slim AS build
WORKDIR /opt/foldwork
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts
COPY . .
RUN node cli/build/main.ts containers sdk
# Everything else is in the bundles. Pruning, unlike a second install, keeps the lockfile's versions.
RUN node -e ' \
      const manifest = require("./package.json"); \
      const kept = ["@types/node", "esbuild", "oxc-parser", "typescript"]; \
      manifest.dependencies = Object.fromEntries(kept.map((name) => [name, manifest.dependencies[name]])); \
      delete manifest.devDependencies; \
      fs.writeFileSync("package.json", JSON.stringify(manifest));' \
    && npm prune --ignore-scripts

FROM node:24-slim AS harnesses
WORKDIR /opt/foldwork
COPY --from=build /opt/foldwork/package.json ./
COPY cli/harnesses cli/harnesses
COPY cli/launcher cli/launcher
COPY core/errors.ts core/
COPY core/agents/programs.ts core/agents/
COPY core/agents/programs core/agents/programs
RUN node cli/harnesses/main.ts

FROM node:24-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=node --group=node /workspace
COPY --from=harnesses /opt/harnesses /opt/harnesses
COPY --from=build /opt/foldwork/node_modules /opt/foldwork/node_modules
COPY --from=build /opt/foldwork/package.json /opt/foldwork/package.json
COPY --from=build /opt/foldwork/dist/sdk /opt/foldwork/dist/sdk
COPY --from=build /opt/foldwork/dist/containers /opt/foldwork/dist/containers
WORKDIR /opt/foldwork
USER node
ENV FOLDWORK_WORKSPACE=/workspace
EXPOSE 8080
# tini reaps what user code leaves behind. With SIGUSR1, that code could open the daemon's inspector.
ENTRYPOINT ["tini", "--", "node", "--disable-sigusr1", "--max-semi-space-size=8", "dist/containers/daemon.js"]
