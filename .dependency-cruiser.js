// Each layer may import only itself and those below it.
const layers = [
  ['cli'],
  ['http', 'testing'],
  ['app'],
  ['maintenance'],
  ['commands', 'queries', 'workers'],
  ['generations'],
  ['projections'],
  ['events'],
  ['log'],
  ['store', 'keys'],
  ['data', 'async'],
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
      name: 'commands-queries-and-workers-stand-apart',
      severity: 'error',
      from: { path: '^src/(commands|queries|workers)/' },
      to: { path: '^src/(commands|queries|workers)/', pathNot: '^src/$1/' },
    },
    {
      name: 'adapters-load-on-demand',
      severity: 'error',
      from: { pathNot: '^src/(store/(mongodb|embedded)|log/eventstoredb)/' },
      to: {
        path: '^src/(store/(mongodb|embedded)|log/eventstoredb)/',
        dependencyTypesNot: ['dynamic-import', 'type-only'],
      },
    },
    onlyIn('store/mongodb', 'mongodb|bson'),
    onlyIn('store/embedded', 'lmdb'),
    onlyIn('log/eventstoredb', '@eventstore|@kurrent'),
    onlyIn('app', 'tsyringe'),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: 'specify',
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
