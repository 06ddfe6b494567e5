// Each layer may import only itself and those below it.
const layers = [
  ['cli', 'fetch'],
  ['http', 'testing'],
  ['app'],
  ['status', 'advise', 'transfer'],
  ['erasure'],
  ['reactions'],
  ['verify'],
  ['rebuild'],
  ['commands', 'queries'],
  ['history'],
  ['tables'],
  ['consumers'],
  ['cluster'],
  ['projections'],
  ['events'],
  ['log'],
  ['store', 'keys'],
  ['schemas'],
  ['values', 'text', 'async'],
];

const under = (folders) => `^src/(${folders.join('|')})/`;
const onlyIn = (folder, packages) => ({
  name: `${packages}-only-in-${folder}`,
  severity: 'error',
  from: { path: '^src/', pathNot: `^src/${folder}/` },
  to: { path: `node_modules/(${packages})/` },
});

export default {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...layers.slice(1).map((folders, above) => ({
      name: `${folders.join('-')}-imports-downwards`,
      severity: 'error',
      from: { path: under(folders) },
      to: { path: under(layers.slice(0, above + 1).flat()) },
    })),
    {
      name: 'commands-and-queries-stand-apart',
      severity: 'error',
      from: { path: '^src/(commands|queries)/' },
      to: { path: '^src/(commands|queries)/', pathNot: '^src/$1/' },
    },
    {
      name: 'consumers-know-nothing-of-projections',
      severity: 'error',
      from: { path: under(['consumers', 'cluster']) },
      to: { path: under(['projections']) },
    },
    {
      name: 'adapters-load-on-demand',
      severity: 'error',
      from: { pathNot: '^src/(store/(mongodb|embedded|azure)|log/eventstoredb)/' },
      to: {
        path: '^src/(store/(mongodb|embedded|azure)|log/eventstoredb)/',
        dependencyTypesNot: ['dynamic-import', 'type-only'],
      },
    },
    onlyIn('store/mongodb', 'mongodb|bson'),
    onlyIn('http/fastify', 'fastify'),
    onlyIn('store/azure', '@azure'),
    onlyIn('store/embedded', 'lmdb'),
    onlyIn('log/eventstoredb', '@eventstore|@kurrent'),
    {
      name: 'tsyringe-only-in-the-composition-root',
      severity: 'error',
      from: { pathNot: '^src/app/composition-root' },
      to: { path: 'node_modules/tsyringe/' },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: 'specify',
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
