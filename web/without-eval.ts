// zod tries `eval` unless told otherwise, which the page's policy reports. Importing it to say so would load it at once.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });
