// Top to bottom. A layer may import only the layers below it, not those beside it.
const layers = [
  ["bundle.ts"],
  ["cli/", "index.ts", "sandcastle.ts"],
  // Front ends too, but the command line starts them.
  ["mcp/", "lsp/"],
  ["report/"],
  ["operations/"],
  ["agents/"],
  ["workspace/"],
  ["sandbox/"],
  ["project/"],
  ["probe/"],
  ["lint/"],
  ["runtimes/"],
  ["egress/"],
  ["native/"],
  ["registry/"],
  ["document/"],
  ["source/"],
  ["host/"],
  ["envelope/", "finding/"],
  ["work.ts"],
  ["resolved-template.ts", "options.ts"],
  ["generated/", "package.ts", "guest.d.ts"],
];

const inside = (names) => `^src/(${names.join("|")})`;

const downwardOnly = layers.flatMap((layer, depth) =>
  layer.map((name) => ({
    name: "imports-run-downward",
    severity: "error",
    from: { path: inside([name]) },
    to: { path: "^src/", pathNot: inside([name, ...layers.slice(depth + 1).flat()]) },
  })),
);

export default {
  forbidden: [
    ...downwardOnly,
    {
      name: "every-file-has-a-layer",
      severity: "error",
      from: { path: "^src/", pathNot: inside(layers.flat()) },
      to: {},
    },
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
  ],
  options: {
    exclude: "\\.test\\.ts$",
    doNotFollow: "node_modules",
    tsPreCompilationDeps: true,
  },
};
